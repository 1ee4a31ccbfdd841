/* The results lock protects all that the writer of the report uses: the report and its heap, the
 * list of recorders, the warnings and the file. Its holder blocks asynchronous signals, so a signal
 * handler may wait for it. A thread that takes both locks takes the context lock first. */
#ifndef PMC_LIB_REGION_RESULTS_LOCK_H
#define PMC_LIB_REGION_RESULTS_LOCK_H

/* The holder calls only async-signal-safe functions. */
void pmc__results_lock(void);

/* The holder may call malloc(), and the results must be consistent at each such call. */
void pmc__results_lock_allocating(void);

void pmc__results_unlock(void);

/* Restores the holder's signal mask early, before a write that may block. A handler on this thread
 * then cannot take the lock. */
void pmc__results_unblock_signals(void);

/* Calls `callback` with the lock, unless the caller already holds it or `timeout_ms` expires.
 * Async-signal-safe. */
void pmc__results_call_locked(void (*callback)(const void *), const void *argument, int timeout_ms);

/* Between these, the caller is terminating the process, and other threads that take the lock or
 * call either of the first two functions wait. Async-signal-safe. */
void pmc__begin_termination(void);
void pmc__wait_for_termination(void);
void pmc__cancel_termination(void);

void pmc__results_reset_in_child(void);

#endif
