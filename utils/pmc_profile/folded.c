#include "folded.h"

#include "common/text.h"
#include "util/compiler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void folded_add(struct folded *folded, const char *const *names, size_t depth, uint64_t samples,
                uint64_t events)
{
    *(uint64_t *)map_find_or_add(&folded->stacks, names, depth * sizeof *names, sizeof events) +=
        events;
    folded->samples += samples;
    folded->events += events;
}

struct folded_stack folded_get_stack(const void *entry)
{
    size_t size;
    const char *const *names = map_get_key(entry, &size);

    return (struct folded_stack){names, size / sizeof *names, *(const uint64_t *)entry};
}

static int compare_stacks(const void *first, const void *second)
{
    struct folded_stack a = folded_get_stack(*(void *const *)first);
    struct folded_stack b = folded_get_stack(*(void *const *)second);

    for (size_t i = 0; i < a.depth && i < b.depth; i++)
        if (a.names[i] != b.names[i])
            return strcmp(a.names[i], b.names[i]);
    return COMPARE(a.depth, b.depth);
}

void **folded_sort_stacks(const struct folded *folded)
{
    void **entries = map_list_values(&folded->stacks);

    qsort(entries, folded->stacks.count, sizeof *entries, compare_stacks);
    return entries;
}

static void write_name(const char *name, FILE *out)
{
    char *printable = escape_unprintable(name);

    for (char *separator = printable; (separator = strchr(separator, ';'));)
        *separator = ':';
    fputs(printable, out);
    free(printable);
}

/* Samples can represent unequal numbers of events, so the unit is a sample of the mean period. */
static uint64_t events_to_samples(const struct folded *folded, uint64_t events)
{
    uint64_t count =
        events ? (uint64_t)((double)events / (double)folded->events * (double)folded->samples + 0.5)
               : 0;

    return count ? count : 1;
}

/* The format has no comments, so each cause of missing samples is a stack of one frame. Its count
 * is 1 where the number of missing samples is unknown. */
static void write_gaps(const struct pmc_sampler_info *info, FILE *out)
{
    bool is_scalable = info->coverage > 0 && info->samples > 0;
    double missing_count = is_scalable ? (double)info->samples * (1 / info->coverage - 1) : 0;

    if (info->gaps & (PMC_GAP_MULTIPLEXED | PMC_GAP_CORE_TYPE))
        fprintf(out, "[not sampled: %s] %.0f\n",
                info->gaps & PMC_GAP_MULTIPLEXED ? "multiplexed" : "other core type",
                missing_count > 1 ? missing_count : 1);
    if (info->gaps & PMC_GAP_EXEC)
        fputs("[not sampled: privileged or unreadable program] 1\n", out);
    if (info->gaps & (PMC_GAP_PRCTL | PMC_GAP_CLOSED))
        fputs("[not sampled: sampler disabled] 1\n", out);
    if (info->lost || info->gaps & PMC_GAP_FULL_RING)
        fprintf(out, "[not sampled: lost records] %" PRIu64 "\n", info->lost ?: 1);
    if (info->throttled)
        fputs("[not sampled: throttled] 1\n", out);
}

void folded_write(const struct folded *folded, const struct pmc_sampler_info *info, FILE *out)
{
    void **entries = folded_sort_stacks(folded);

    for (void **entry = entries; *entry; entry++) {
        struct folded_stack stack = folded_get_stack(*entry);

        for (size_t i = 0; i < stack.depth; i++) {
            if (i)
                fputc(';', out);
            write_name(stack.names[i], out);
        }
        fprintf(out, " %" PRIu64 "\n", events_to_samples(folded, stack.events));
    }
    free(entries);
    write_gaps(info, out);
}
