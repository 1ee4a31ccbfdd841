/* The command line of pmc_report. */
#ifndef PMC_UTILS_PMC_REPORT_OPTIONS_H
#define PMC_UTILS_PMC_REPORT_OPTIONS_H

#include "pmc_report.h"

/* A string is nullptr if its option is absent. */
struct options {
    struct view view;
    const char *output;
    struct source old, new;
    struct threshold *thresholds;
    size_t threshold_count;
    const char *step_region, *definitions, *roofline_path;
    char *metrics; /* comma-separated */
    bool has_roofline, is_scaling;
};

/* Exits on a usage error. */
void parse_options(struct options *options, int argc, char **argv);

#endif
