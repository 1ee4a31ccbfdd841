/* Compares the CPU time of the process with the time that its regions cover. */
#include "region/context.h"

#include <sys/param.h>

/* CPU time outside all regions is reported if it is at least MIN_UNCOVERED_NS, and at least the
 * process's CPU time divided by UNCOVERED_DIVISOR. */
constexpr uint64_t MIN_UNCOVERED_NS = 10000000;
constexpr uint64_t UNCOVERED_DIVISOR = 10;
/* The CPU time of creating and terminating a thread, which no region can cover. */
constexpr uint64_t THREAD_OVERHEAD_NS = 300000;

uint64_t pmc__get_accounted_cpu_ns(const struct region_context *context, struct recorder *recorder)
{
    uint64_t cpu_ns = saturating_sub(get_clock_ns(recorder->cpu_clock), recorder->cpu_start_ns);

    /* Work between the regions of the main or first thread is expected, and needs no warning.
     * An OpenMP worker only waits between its parallel regions, possibly by spinning. */
    if (recorder->is_first_thread || recorder->tid == get_process(context)->pid ||
        pmc__collect_has_parallel_region(recorder))
        return cpu_ns;

    double ns_per_tick = (double)(get_clock_ns(CLOCK_MONOTONIC) - context->start_ns) /
                         (double)(pmc_ticks() - context->start_ticks + 1);
    uint64_t covered_ns = (uint64_t)((double)pmc__collect_covered_ticks(recorder) * ns_per_tick);
    return MIN(covered_ns, cpu_ns) + THREAD_OVERHEAD_NS;
}

void pmc__measure_process_times(const struct region_context *context, struct process_state *state)
{
    uint64_t total_ns = get_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - context->cpu_start_ns;
    uint64_t accounted_ns = context->cpu_accounted_ns;
    struct recorder *recorder;

    TAILQ_FOREACH (recorder, &context->recorders, link)
        accounted_ns += pmc__get_accounted_cpu_ns(context, recorder);
    uint64_t uncovered_ns = saturating_sub(total_ns, accounted_ns);
    bool is_significant = context->has_attached_thread && !context->counts_process &&
                          uncovered_ns >= MAX(MIN_UNCOVERED_NS, total_ns / UNCOVERED_DIVISOR);

    state->elapsed_ns = get_clock_ns(CLOCK_MONOTONIC) - context->start_ns;
    state->cpu_ns = total_ns;
    state->uncovered_ns = is_significant ? uncovered_ns : 0;
}
