/* Overflow callbacks. */
#ifndef PMC_LIB_SET_OVERFLOW_H
#define PMC_LIB_SET_OVERFLOW_H

#include <pmcapi/set.h>

struct overflow;

/* Starts the periods of all the set's callbacks, on the calling thread. */
int pmc__overflows_arm(pmc_set *set);

/* Begins a stop. Runs the callbacks whose signal is still outstanding, because some kernels send it
 * only at the next tick, and prevents further ones. */
void pmc__overflows_deliver_pending(pmc_set *set);

/* No callback of the set begins after this. Returns false if one has not returned on another thread
 * within a timeout, and so may still use the set. */
bool pmc__overflows_disarm(pmc_set *set);

void pmc__overflow_free(struct overflow *overflow);

#endif
