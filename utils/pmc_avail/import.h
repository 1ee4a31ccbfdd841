/* The parts of pmc_avail --import. Unless stated otherwise, they do not exit on bad input. */
#ifndef PMC_UTILS_PMC_AVAIL_IMPORT_H
#define PMC_UTILS_PMC_AVAIL_IMPORT_H

#include "common/tool.h"
#include "util/vendor_index.h"

#include <jansson.h>

/* import_archive.c: returns a temporary directory with the subdirectories of pmu-events/arch, which
 * is removed on exit at the latest. It exits on any failure. */
const char *unpack_tables(const char *archive);
void remove_unpacked_tables(void);

/* import_index.c */

struct record_list {
    union vendor_record *items; /* they own their strings */
    size_t count, capacity;
};

/* Copies `record`. A null field becomes "". */
void record_list_append(struct record_list *list, const union vendor_record *record);
void record_list_free(struct record_list *list);

/* Zero-initialise it. */
struct index_builder {
    struct vendor_index_slot *ranges; /* with offsets into `strings` */
    size_t range_count, range_capacity;
    char *strings;
    size_t strings_size, strings_capacity;
};

/* Of records with equal names, the earlier one stays first. Returns false if they exceed
 * VENDOR_RANGE_LIMIT. */
bool index_add_records(struct index_builder *builder, enum vendor_kind kind, const char *model,
                       const struct record_list *records);

/* Frees the builder, and returns the contents of the file, which the caller frees. */
char *index_finish(struct index_builder *builder, size_t *size);

/* import_map.c */

enum architecture : unsigned char { ARCH_X86, ARCH_ARM64, ARCH_POWERPC, ARCH_COUNT };

/* Appends a VENDOR_CPU record for each CPU that a line of mapfile.csv matches. Its model is
 * "ARCHITECTURE/DIRECTORY". It modifies `line`, and returns an error message or null. */
const char *convert_map_line(struct record_list *cpus, enum architecture architecture, char *line);
const char *get_architecture_name(enum architecture architecture);

/* import_events.c and import_metrics.c. `entries` is an array of the objects in a model's files. */

/* Completes each entry that has an ArchStdEvent from the array `standard_entries`. */
void merge_standard_entries(json_t *entries, const json_t *standard_entries);

/* These fill empty lists, and return the number of entries that were skipped because of their
 * names. */
size_t convert_events(struct record_list *events, const json_t *entries);
size_t convert_metrics(struct record_list *metrics, struct record_list *groups,
                       const json_t *entries, const json_t *group_descriptions);

/* The string of this key, or "". */
const char *get_entry_string(const json_t *entry, const char *key);

/* Whether `name` can be typed in a list of events or metrics. */
bool is_valid_vendor_name(const char *name);

#endif
