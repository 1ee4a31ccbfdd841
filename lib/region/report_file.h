/* The files to which a process writes its report, and the parts of the report that are fixed at
 * set-up. The caller holds the context lock. Functions that return bool fail if out of memory. */
#ifndef PMC_LIB_REGION_REPORT_FILE_H
#define PMC_LIB_REGION_REPORT_FILE_H

#include "report/report.h"
#include "util/output_file.h"

struct report_file {
    struct run_identity run;
    struct output_file output; /* this process's report */
    struct output_file merged; /* the report of all ranks */
    struct output_file *named; /* of the last pmc__report_file_save_as(), or null */
    struct output_file *trace; /* null without PMC_TRACE */
    char *name, *trace_name;   /* with their placeholders */
    char *named_path;          /* the path of `named` before it was diverted */
    int name_error;            /* the errno value if `name` is not a valid path */
};

enum save_mode {
    SAVE_CHECKPOINT, /* silent, and never to a pipe or a device */
    SAVE_REQUESTED,  /* silent */
    SAVE_AT_EXIT,    /* prints the path to stderr, or on failure the report */
    SAVE_IN_HANDLER, /* the same, with a short timeout */
};

/* Adds the calling process to the empty `report`, and selects its file. `name` is a file, a
 * directory, or null for the working directory. `is_forked` means that the parent has the same
 * name, and `parent_has_regions` that it had begun a region at the fork. */
[[nodiscard]] bool pmc__report_file_init(struct report_file *file, struct report *report,
                                         const char *name, bool is_forked, bool parent_has_regions);
void pmc__report_file_free(struct report_file *file);

/* Selects the trace's file, and notes it in the process's metadata with `start_ns`, which is of
 * CLOCK_MONOTONIC. Returns 0 or an errno value. */
[[nodiscard]] int pmc__report_file_init_trace(struct report_file *file, struct report *report,
                                              uint64_t start_ns);

/* Adds and compiles every metric that the report's columns allow. */
[[nodiscard]] bool pmc__report_file_add_metrics(struct report *report);

/* Makes the process `rank` of `rank_count`, and renames a file that it has already written. */
[[nodiscard]] bool pmc__report_file_set_rank(struct report_file *file, struct report *report,
                                             int rank, int rank_count);

/* Returns 0 or an errno value. SAVE_CHECKPOINT and SAVE_IN_HANDLER are async-signal-safe. */
int pmc__report_file_save(struct report_file *file, const char *json, size_t length,
                          enum save_mode mode);

/* These return 0 or a PMC_E code. The second saves the merged report unless `json` is null, and
 * only then removes the process's own file. */
[[nodiscard]] int pmc__report_file_save_as(struct report_file *file, const char *name,
                                           const char *json, size_t length);
[[nodiscard]] int pmc__report_file_deliver(struct report_file *file, const char *json,
                                           size_t length);

#endif
