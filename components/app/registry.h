/* The program's counters by name. An event may name one before the program creates it. */
#ifndef PMC_COMPONENTS_APP_REGISTRY_H
#define PMC_COMPONENTS_APP_REGISTRY_H

#include "app/segment.h"

#include <pmcapi/counter.h>

enum : uint32_t { CALLBACK_ABSENT = 0, CALLBACK_PRESENT = 2 }; /* even, as a sequence counter is */

struct pmc_counter {
    size_t index; /* in each block of counts; the public header requires it to be first */
    const char *unit, *description; /* null until they are declared; accessed atomically */

    uint32_t callback_state; /* publishes the next four fields, which then never change */
    bool is_gauge;
    pmc_counter_read_fn *read;
    void *user;
    uint64_t initial_value; /* of `read` */

    bool is_created; /* accessed atomically */
    pmc_counter *next;
    char name[];
};

static inline bool has_callback(const pmc_counter *counter)
{
    return __atomic_load_n(&counter->callback_state, __ATOMIC_ACQUIRE) == CALLBACK_PRESENT;
}

/* Finds or adds the counter. Messages begin with `context`. */
[[nodiscard]] int pmc__counter_find(pmc_counter **counter, const char *name, const char *context);

/* Iterates in the order of addition. Start with null; the result is null at the end. */
const pmc_counter *pmc__counter_get_next(const pmc_counter *previous);

/* As pmc__segment_export(), but thread-safe. */
[[nodiscard]] int pmc__counter_export_segment(struct segment **segment);

#endif
