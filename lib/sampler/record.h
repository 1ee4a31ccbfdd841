/* The layout of perf's records: the attributes that select it, and its decoder. */
#ifndef PMC_LIB_SAMPLER_RECORD_H
#define PMC_LIB_SAMPLER_RECORD_H

#include <linux/perf_event.h>
#include <pmcapi/sample.h>

/* The value of pmc_record.size. It names the last field, because a later one may use the padding.
 */
constexpr uint32_t RECORD_SIZE = offsetof(struct pmc_record, size) + sizeof(uint32_t);

/* Sets the fields of `attr` that determine the sample layout. `attr->freq` must already be set. */
void pmc__record_set_layout(struct perf_event_attr *attr, const struct pmc_sampler_opts *opts);

/* Returns the byte offset of the timestamp from `header`. */
size_t pmc__record_get_time_offset(const struct perf_event_header *header);

/* Modifies `words`, and `record` then points into it. Returns false for an internal record type. */
bool pmc__record_decode(const struct perf_event_attr *attr, uint64_t *words,
                        struct pmc_record *record);

#endif
