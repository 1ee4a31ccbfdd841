/* The command-line options of pmc_stat. */
#ifndef PMC_STAT_OPTIONS_H
#define PMC_STAT_OPTIONS_H

#include "launch/target.h"

#include <pmcapi.h>

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV, FORMAT_PERF_JSON, FORMAT_PERF_CSV };

struct options {
    char *events, *groups; /* comma-separated; nullptr if not given */
    char *scope;
    char *cgroup;          /* of -G; nullptr if not given */
    unsigned detail_level; /* the number of -d options */
    uint64_t delay_ns;     /* before counting starts */
    enum target_kind target;
    const char *component; /* nullptr selects the fastest */
    bool has_breakdown;
    enum pmc_level level; /* of the breakdown */
    uint64_t interval_ns; /* 0 for totals only */
    unsigned run_count;
    bool simulate;
    enum format format;
    const char *separator; /* of FORMAT_PERF_CSV */
    const char *output;    /* nullptr for stderr */
    char **command;        /* nullptr if there is none */
};

/* Exits on a usage error, and after --help and --version. */
struct options options_parse(int argc, char **argv);
void options_free(struct options *options);

/* Whether the scope's clocks also advance while a CPU is idle. */
bool options_include_idle_time(const struct options *options);

#endif
