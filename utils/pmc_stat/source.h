/* A source provides the counts of a run, from counters or from a simulated CPU. */
#ifndef PMC_STAT_SOURCE_H
#define PMC_STAT_SOURCE_H

#include "launch/launch.h"
#include "launch/output_file.h"
#include "report.h"

struct source {
    struct columns columns;
    struct notes notes; /* main.c moves them to the report */

    /* Runs the command once, or waits for Ctrl-C, and prints any intervals to `out`. Returns 0, or
     * the tool's exit status. */
    int (*run)(struct source *source, struct launch *launch, struct output *out);

    /* Adds the counts of the last run to `report`. */
    void (*collect)(struct source *source, struct report *report);

    void (*destroy)(struct source *source);
};

/* These exit if an event or a metric that the options name cannot be counted. */
struct source *counters_create(const struct options *options);
struct source *simulator_create(const struct options *options);

/* Returns a new set with the requested events, or with the default events that can be counted, and
 * fills in the columns and notes of `source`. Exits on failure. */
pmc_set *select_events(const struct options *options, struct source *source);

#endif
