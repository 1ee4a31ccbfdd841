#include "sampler/options.h"

#include "perf_common/classes.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

constexpr unsigned KNOWN_FLAGS =
    PMC_SAMPLE_CHAIN | PMC_SAMPLE_DATA_ADDRESS | PMC_SAMPLE_STACK | PMC_SAMPLE_TASKS;
/* Odd frequencies avoid aliasing with a program's own timers. */
constexpr uint64_t DEFAULT_FREQUENCY = 1999;
constexpr uint64_t STACK_FREQUENCY = 999;
constexpr size_t DEFAULT_RING_BYTES = 512 << 10; /* what every user may lock for each CPU */
constexpr size_t DEFAULT_STACK_BYTES = 8 << 10;
constexpr size_t MAX_STACK_BYTES = 63 << 10; /* a whole record must be smaller than 64 KiB */
constexpr size_t STACKS_PER_RING = 256;
constexpr size_t MAX_RING_BYTES = 1 << 30;
constexpr int MIN_CLOCK_PERIOD_NS = 10000; /* the kernel silently raises a shorter period */

static int complete_rate(struct pmc_sampler_opts *opts)
{
    if (opts->period && opts->frequency)
        return pmc__fail(PMC_EINVAL,
                         "opts->period is %" PRIu64 " and opts->frequency is %" PRIu64
                         "; set one, not both",
                         opts->period, opts->frequency);
    if (opts->period > INT64_MAX)
        return pmc__fail(PMC_ELIMIT, "period %" PRIu64 " is not less than 2^63", opts->period);
    if (opts->period)
        return 0;

    /* The kernel lowers this limit automatically when its sampling interrupts take too long. */
    uint64_t max_frequency =
        (uint64_t)pmc__sysfs_read_number("/proc/sys/kernel/perf_event_max_sample_rate", LONG_MAX);
    if (opts->frequency > max_frequency)
        return pmc__fail(PMC_ELIMIT,
                         "frequency %" PRIu64 " exceeds the kernel's limit of %" PRIu64
                         " Hz; lower it, or raise kernel.perf_event_max_sample_rate",
                         opts->frequency, max_frequency);
    if (!opts->frequency)
        opts->frequency = MIN(max_frequency,
                              opts->flags & PMC_SAMPLE_STACK ? STACK_FREQUENCY : DEFAULT_FREQUENCY);
    return 0;
}

static int complete_ring(struct pmc_sampler_opts *opts)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);

    if (opts->ring_bytes > MAX_RING_BYTES)
        return pmc__fail(PMC_ELIMIT, "ring_bytes %zu exceeds 1 GiB", opts->ring_bytes);
    if (opts->stack_bytes > MAX_STACK_BYTES)
        return pmc__fail(PMC_ELIMIT, "stack_bytes %zu exceeds 63 KiB", opts->stack_bytes);
    if (!opts->stack_bytes)
        opts->stack_bytes = DEFAULT_STACK_BYTES;
    if (!opts->ring_bytes && opts->flags & PMC_SAMPLE_STACK)
        opts->ring_bytes = MAX(STACKS_PER_RING * opts->stack_bytes, DEFAULT_RING_BYTES);
    else if (!opts->ring_bytes)
        opts->ring_bytes = DEFAULT_RING_BYTES;
    while (size < opts->ring_bytes)
        size *= 2;
    opts->ring_bytes = size;
    return 0;
}

int pmc__sampler_complete_opts(struct pmc_sampler_opts *opts)
{
    if (opts->flags & ~KNOWN_FLAGS)
        return pmc__fail(PMC_EINVAL, "opts->flags has unknown bits 0x%x",
                         opts->flags & ~KNOWN_FLAGS);
    if (!opts->event)
        opts->event = "task-clock";
    int error = complete_rate(opts);
    return error ? error : complete_ring(opts);
}

int pmc__sampler_resolve_event(struct event **event, const char *name)
{
    struct event_list list;
    int error = pmc__event_list_parse(&list, name);

    if (error)
        return error;
    if (list.count == 1)
        error = pmc__event_resolve(event, list.items[0].text);
    else
        error = pmc__fail(PMC_EINVAL, "only one event can be sampled at a time, not \"%s\"", name);
    pmc__event_list_free(&list);
    return error;
}

/* An unweighted sum can be sampled term by term; a difference or a weighted sum cannot. */
int pmc__sampler_check_event(const struct event *event, const struct pmc_sampler_opts *opts)
{
    for (const struct term *term = event->terms; term < event->terms + event->term_count; term++) {
        const struct counter_descriptor *descriptor = &term->descriptor;

        if (descriptor->class->domain != DOMAIN_TASK || descriptor->topdown)
            return pmc__fail(PMC_EUNAVAIL,
                             "%s cannot be sampled: it is not attributable to an instruction",
                             event->name);
        if (term->weight != 1 || event->scale != 1)
            return pmc__fail(
                PMC_EUNAVAIL,
                "%s is computed (%s), so it cannot be sampled: sample one of its native events",
                event->name, *event->formula ? event->formula : "with a scale");
        if (is_clock_event(descriptor) &&
            (opts->period ? opts->period : 1000000000 / opts->frequency) < MIN_CLOCK_PERIOD_NS)
            return pmc__fail(PMC_ELIMIT,
                             "the period of %s is in nanoseconds, and must be at least %d",
                             event->name, MIN_CLOCK_PERIOD_NS);
    }
    return 0;
}
