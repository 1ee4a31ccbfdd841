/* The two sources of a report. Each validates its options before any output file is opened. */
#ifndef PMC_PROFILE_PROFILE_H
#define PMC_PROFILE_PROFILE_H

#include "launch/launch.h"
#include "report.h"

/* Exits if the event cannot be sampled. */
pmc_sampler *sampling_prepare(const struct options *options, struct report *report);

/* Takes ownership of `sampler`.  Returns 0, or an exit status. */
int sampling_run(pmc_sampler *sampler, const struct options *options, struct launch *launch,
                 struct report *report);

/* Exits if an event cannot be simulated. */
void simulation_prepare(const struct options *options, struct report *report);

/* Returns 0, or an exit status. */
int simulation_run(const struct options *options, struct launch *launch, struct report *report);

#endif
