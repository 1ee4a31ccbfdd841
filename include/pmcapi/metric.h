/* Metrics: formulas over events and elapsed time. docs/metrics.md has the language and the list. */
#ifndef PMCAPI_METRIC_H
#define PMCAPI_METRIC_H

#include <pmcapi/base.h>
#include <pmcapi/set.h>

PMC_BEGIN_DECLS

/* Only the library allocates this struct, so fields may be appended. It is immutable, so any thread
 * may use it. Strings are never NULL unless stated otherwise. */
struct pmc_metric {
    const char *name;
    const char *unit; /* such as "GHz" or "%"; may be "" */
    const char *description;
    const char *formula;       /* over events, `seconds`, `calls` and `tsc_hz` */
    const char *const *events; /* the distinct events of the formula */
    size_t event_count;
    /* A formula for the same metric that is used if these events cannot be counted; or NULL. */
    const struct pmc_metric *alternative;
    /* For an imported top-down metric, the name of its parent, or "" at level 1; otherwise NULL. */
    const char *parent;
};

struct pmc_metric_group {
    const char *name;
    const char *description;
    const struct pmc_metric *const *metrics;
    size_t metric_count;
};

struct pmc_metric_value {
    double value;           /* NaN when not counted, which includes a division by zero */
    double coverage;        /* the minimum over its events */
    enum pmc_status status; /* the worst status of its events */
};

/* The built-in and user-defined metrics and groups for this CPU. The library owns them for the life
 * of the process. These functions open no counter. The `_at` functions return NULL past the end.
 * They list a metric or group of the imported vendor tables once it has been named in any call. */
PMC_API const struct pmc_metric *pmc_metric_at(size_t index);
PMC_API const struct pmc_metric_group *pmc_metric_group_at(size_t index);
PMC_API int pmc_metric_find(const struct pmc_metric **metric, const char *name);
PMC_API int pmc_metric_group_find(const struct pmc_metric_group **group, const char *name);

/* Adds the presets, metrics and groups of a file; on failure it adds none. An error in the file is
 * reported as "FILE:LINE: cause". The file that PMC_DEFINITIONS names is loaded on first use, and a
 * NULL `path` loads only that file. Thread-safe. */
PMC_API int pmc_definitions_load(const char *path);

/* Makes the `_at` functions list every metric and group of this CPU's imported vendor table, if
 * there is one. Thread-safe. */
PMC_API int pmc_definitions_load_vendor(void);

enum pmc_metric_flag {
    /* Skip the metrics that cannot be counted here or do not fit, instead of failing. */
    PMC_METRIC_IF_AVAILABLE = 1 << 0,
    /* Also add the metrics' events to the set's values, unless they are already there. */
    PMC_METRIC_ADD_EVENTS = 1 << 1
};

/* Adds a comma-separated list of metrics and groups; on failure it adds none. A metric that is
 * already in the set is not added again. A group adds those of its metrics that can be counted
 * here, and fails if none can. Their events are counted, but are not among the set's values unless
 * `flags` has PMC_METRIC_ADD_EVENTS. It may be called whenever pmc_set_add may. */
PMC_API int pmc_set_add_metrics(pmc_set *set, const char *names, unsigned flags);

/* The number of metrics; 0 for NULL. */
PMC_API size_t pmc_set_metric_count(const pmc_set *set);

/* The alternative of the metric that the set counts; NULL past the end. Owned by the library. */
PMC_API const struct pmc_metric *pmc_set_metric(const pmc_set *set, size_t index);

/* Reads the metrics since start or reset, in the order added, under the rules of pmc_set_read. A
 * division by zero gives NaN and PMC_NOT_COUNTED for that metric, but is not an error. */
PMC_API int pmc_set_read_metrics(pmc_set *set, struct pmc_metric_value *values, size_t n);

/* The same for the interval from `from` to `to`; from start or reset if `from` is NULL. */
PMC_API int pmc_snapshot_metrics(const pmc_snapshot *from, const pmc_snapshot *to,
                                 struct pmc_metric_value *values, size_t n);

/* Computes a metric from the caller's counts, such as one row of a breakdown or the totals in a
 * report. counts[i] is the count of the event names[i]; only its value, status and coverage are
 * used. PAPI and perf aliases of an event match. An `elapsed_ns` of 0 means unknown, and the
 * count named "calls", if there is one, is the value of `calls`. Returns PMC_ENAME if an event is
 * missing; alternatives are not tried. Opens no counter. */
PMC_API int pmc_metric_compute(const struct pmc_metric *metric, const char *const *names,
                               const struct pmc_value *counts, size_t n, uint64_t elapsed_ns,
                               struct pmc_metric_value *value);

/* Returns the formula with this machine's constants replaced by their values, for pmc_metric_create
 * on any machine. The caller frees it. Returns NULL on failure. */
PMC_API char *pmc_metric_export(const struct pmc_metric *metric);

/* Creates a metric for pmc_metric_compute. Every name in `formula` is treated as an event, and none
 * is resolved. `unit` may be NULL. The caller owns *metric. */
PMC_API int pmc_metric_create(struct pmc_metric **metric, const char *name, const char *unit,
                              const char *formula);
PMC_API void pmc_metric_destroy(struct pmc_metric *metric);

PMC_END_DECLS

#endif
