/* Keeps the finished regions however the process ends: with a final report where code can still
 * run, and with checkpoints for SIGKILL, _exit() and exec. No function here needs a lock. */
#ifndef PMC_LIB_REGION_PROCESS_END_H
#define PMC_LIB_REGION_PROCESS_END_H

#include "region/context.h"

/* process_end.c. Async-signal-safe. */
void pmc__write_final_report(enum run_end end, int signal);

/* signals.c */

/* Handles each terminating signal whose action is the default. */
void pmc__install_signal_handlers(void);

/* Gives the calling thread an alternate signal stack unless it has one, so that the report survives
 * a stack overflow. Returns the stack, or null. */
void *pmc__install_signal_stack(void);
void pmc__remove_signal_stack(void *stack); /* accepts null */

/* False only if the caller is not in a signal handler, unless that has SA_NODEFER. */
bool pmc__may_be_in_signal_handler(void);

/* checkpoint.c */

/* An end after this time calls pmc__checkpoint_if_due(). Both are accessed with READ_ONCE(). */
extern uint64_t pmc__checkpoint_ticks;
extern bool pmc__needs_first_checkpoint;

/* Starts the schedule for a new context. A rank whose report will be merged writes none in the
 * first minute; pass its position among the ranks, from 0 to 1, or else a negative number. */
void pmc__schedule_checkpoints(const struct region_context *context, double rank_position);

/* The caller has paused its regions. */
void pmc__checkpoint_if_due(bool has_ended_outermost);

/* Writes a checkpoint now, unless that would exceed the cost limit. Async-signal-safe. */
void pmc__checkpoint_if_affordable(void);

#endif
