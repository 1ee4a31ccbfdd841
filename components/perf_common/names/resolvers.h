/* One resolver for each syntax of perf's event names, and the functions that they share. */
#ifndef PMC_COMPONENTS_PERF_COMMON_NAMES_RESOLVERS_H
#define PMC_COMPONENTS_PERF_COMMON_NAMES_RESOLVERS_H

#include "component/event_source.h"
#include "topology/pmu.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/parse.h"

#include <stdio.h>
#include <string.h>

#define DEBUGFS_EVENTS "/sys/kernel/debug/tracing/events"

/* generic.c: see struct core_event_ops. */
const char *pmc__find_generic_name(const char *name);
int pmc__resolve_generic(struct event *event, const char *name, const struct core_type *only);
enumerate_fn pmc__enumerate_generic;

/* The name of the generic event with this encoding, or null. */
const char *pmc__find_generic_name_by_code(uint32_t type, uint64_t config);

/* core_pmu.c: a descriptor for an event of this core type, with a config of 0. */
struct counter_descriptor pmc__describe_core_counter(const struct core_type *core);

/* The same for any PMU. */
[[nodiscard]] int pmc__describe_pmu_counter(struct counter_descriptor *descriptor, const char *pmu);

/* pmc__event_add_term() with the rules of core PMUs: it rejects an event that an Arm core does not
 * implement, and adds the slots event before a top-down metric. */
[[nodiscard]] int pmc__add_checked_term(struct event *event,
                                        const struct counter_descriptor *descriptor,
                                        int64_t weight);

/* rNNNN, on the core type `only`, or on all core types if that is null. */
int pmc__resolve_raw(struct event *event, const char *name, const struct core_type *only);
int pmc__add_raw_code(struct event *event, const struct core_type *core, uint64_t code,
                      int64_t weight, bool is_arm_code);

/* arm.c: whether an Arm core would count 0 for an event number. On ARMv7, the first call briefly
 * opens a counter. */
bool pmc__arm_lacks_event(const struct core_type *core, uint64_t code);

/* Returns PMC_EUNAVAIL if `core` is an Arm core that lacks the event, and otherwise 0. */
[[nodiscard]] int pmc__arm_check_event(const struct core_type *core,
                                       const struct counter_descriptor *descriptor,
                                       const char *name);

/* breakpoint.c */
resolve_fn pmc__resolve_breakpoint;

/* package.c. The resolver returns NO_MATCH for an energy event that the power PMU does not list. */
const struct package_event *pmc__find_package_event(const char *name);
int pmc__resolve_package_event(struct event *event, const struct package_event *known);
enumerate_fn pmc__enumerate_package_events;

/* pmu_names.c */
resolve_fn pmc__resolve_pmu_terms;  /* PMU/TERMS/ */
resolve_fn pmc__resolve_sysfs_name; /* the name of a sysfs event without its PMU */
enumerate_fn pmc__enumerate_sysfs;

/* terms.c: adds the event that `terms`, such as "cas_count_read" or "event=0x3c,umask=1", encodes
 * on one PMU. */
[[nodiscard]] int pmc__add_pmu_terms(struct event *event, const char *pmu, const char *terms);

/* The unit in which the library reports a named event of a PMU. */
const char *pmc__get_pmu_event_unit(const char *pmu, const char *name);

/* tracepoint.c */
resolve_fn pmc__resolve_tracepoint;
enumerate_fn pmc__enumerate_tracepoints;

/* Returns PMC_EPERM or PMC_EUNAVAIL if `name` has the syntax of a tracepoint and tracefs cannot be
 * read, and otherwise 0. */
[[nodiscard]] int pmc__check_tracefs(const char *name);

/* Adds the tracepoints of the subsystem whose name is closest to that in the requested name. */
void pmc__suggest_tracepoints(struct suggestion *suggestion);

/* vendor.c: NAME, NAME/TERMS/ and PMU/NAME,TERMS/, where NAME is in the imported vendor table. */
resolve_fn pmc__resolve_vendor_name;
enumerate_fn pmc__enumerate_vendor_events;

/* pfm.c */
resolve_fn pmc__resolve_pfm;
enumerate_fn pmc__enumerate_pfm;

/* Whether libpfm4 knows no native event of this machine. */
bool pmc__pfm_lacks_cpu(void);

/* resolve_cache.c. An event is inserted only if its encoding cannot change and the cache is not
 * full. */
resolve_fn pmc__resolve_cache_lookup;
void pmc__resolve_cache_insert(const struct event *event, const char *name);

#endif
