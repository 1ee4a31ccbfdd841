/* Overflow triggers, which PAPI_overflow() and PAPI_profil() share. */
#ifndef PMC_LIB_ADDONS_PAPI_TRIGGER_H
#define PMC_LIB_ADDONS_PAPI_TRIGGER_H

#include "addons/papi/eventset.h"

/* The polling period of PAPI_OVERFLOW_FORCE_SW, in nanoseconds of thread CPU time. */
HIDDEN_EXTERN int pmc__papi_poll_ns;

/* Replaces the trigger of the event `code`. On success the set owns trigger->histograms. */
int pmc__papi_set_trigger(int handle, int code, const struct trigger *trigger);

/* Applies `trigger` to event `index` of `counters`, which is or will become set->counters. */
int pmc__papi_arm_trigger(struct eventset *set, pmc_set *counters, size_t index,
                          const struct trigger *trigger);

int pmc__papi_start_polling(struct eventset *set);
void pmc__papi_destroy_idle_poller(struct eventset *set);

/* Runs in a signal handler. `periods` is the number of thresholds crossed since the last sample. */
void pmc__papi_add_sample(struct trigger *trigger, uintptr_t address, uint64_t periods);

#endif
