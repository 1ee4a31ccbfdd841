/* The signal that delivers overflows. It is one for which the host program has no handler. */
#ifndef PMC_LIB_SET_OVERFLOW_SIGNAL_H
#define PMC_LIB_SET_OVERFLOW_SIGNAL_H

#include <stdint.h>

typedef void overflow_signal_fn(int signal, uint64_t address, void *context);

/* Makes *signal, which is 0 or an earlier result, a signal that calls `handler`. It changes if the
 * host has installed its own handler since. On error it is unchanged. */
[[nodiscard]] int pmc__signal_acquire(int *signal, overflow_signal_fn *handler);

/* Sets *signal, which may be 0, to 0. The last release of a signal restores its earlier action. */
void pmc__signal_release(int *signal);

/* Whether the calling thread is inside the handler. Async-signal-safe. */
bool pmc__signal_is_in_handler(void);

#endif
