/* PAPI_profil and PAPI_sprofil: histograms of the addresses at which an event overflows. */
#include "addons/papi/trigger.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* With FINEST_SCALE each address has its own bucket. With COARSEST_SCALE all share one. */
constexpr unsigned SCALE_BITS = 17;
constexpr unsigned FINEST_SCALE = 1 << SCALE_BITS;
constexpr unsigned COARSEST_SCALE = 2;

constexpr int KNOWN_FLAGS = 2 * PAPI_PROFIL_INST_EAR - 1;
constexpr unsigned RANDOM_DROP_ONE_IN = 4;
constexpr unsigned COMPRESS_LIMIT = 1 << 16;

static_assert(PAPI_PROFIL_FORCE_SW == PAPI_OVERFLOW_FORCE_SW, "trigger.flags holds either flag");

static size_t get_bucket_size(int flags)
{
    if (flags & PAPI_PROFIL_BUCKET_64)
        return sizeof(uint64_t);
    return flags & PAPI_PROFIL_BUCKET_32 ? sizeof(uint32_t) : sizeof(uint16_t);
}

static void *find_bucket(const struct trigger *trigger, uintptr_t address, size_t bytes)
{
    void *default_bucket = nullptr;

    for (int i = 0; i < trigger->histogram_count; i++) {
        const PAPI_sprofil_t *histogram = &trigger->histograms[i];
        uint64_t scaled;

        if (!histogram->pr_off && histogram->pr_scale == COARSEST_SCALE) {
            default_bucket = histogram->pr_size >= bytes ? histogram->pr_base : nullptr;
        } else if (address >= (uintptr_t)histogram->pr_off &&
                   !ckd_mul(&scaled, address - (uintptr_t)histogram->pr_off, histogram->pr_scale) &&
                   scaled >> SCALE_BITS < histogram->pr_size / bytes) {
            return (char *)histogram->pr_base + (scaled >> SCALE_BITS) * bytes;
        }
    }
    return default_bucket;
}

static uint64_t load_bucket(const void *bucket, size_t bytes)
{
    if (bytes == sizeof(uint16_t))
        return *(const uint16_t *)bucket;
    return bytes == sizeof(uint32_t) ? *(const uint32_t *)bucket : *(const uint64_t *)bucket;
}

/* Saturates at the maximum value of the bucket. */
static void store_bucket(void *bucket, size_t bytes, uint64_t value)
{
    if (bytes == sizeof(uint16_t))
        *(uint16_t *)bucket = value < UINT16_MAX ? (uint16_t)value : UINT16_MAX;
    else if (bytes == sizeof(uint32_t))
        *(uint32_t *)bucket = value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
    else
        *(uint64_t *)bucket = value;
}

static uint64_t get_random_below(struct trigger *trigger, unsigned limit)
{
    return (uint64_t)nrand48(trigger->random_state) % limit;
}

void pmc__papi_add_sample(struct trigger *trigger, uintptr_t address, uint64_t periods)
{
    size_t bytes = get_bucket_size(trigger->flags);
    void *bucket = find_bucket(trigger, address, bytes);

    if (!bucket)
        return;

    uint64_t value = load_bucket(bucket, bytes);
    if ((trigger->flags & PAPI_PROFIL_RANDOM) && get_random_below(trigger, RANDOM_DROP_ONE_IN) == 0)
        return;
    if ((trigger->flags & PAPI_PROFIL_COMPRESS) &&
        get_random_below(trigger, COMPRESS_LIMIT) < value)
        return;
    store_bucket(bucket, bytes, value + (trigger->flags & PAPI_PROFIL_WEIGHTED ? periods : 1));
}

static int check_histograms(const PAPI_sprofil_t *histograms, int count, int flags)
{
    int widths = flags & PAPI_PROFIL_BUCKETS;

    if (flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR))
        return pmc__papi_fail(PAPI_ENOSUPP, "only Itanium has event address registers");
    if ((flags & ~KNOWN_FLAGS) || (widths & (widths - 1)))
        return pmc__papi_failf(PAPI_EINVAL, "flags %#x has an unknown flag or two bucket sizes",
                               (unsigned)flags);
    if (!histograms || count < 1)
        return pmc__papi_fail(PAPI_EINVAL,
                              "argument 'histograms' is NULL, or 'count' is less than 1");
    for (int i = 0; i < count; i++)
        if (!histograms[i].pr_base || histograms[i].pr_scale < COARSEST_SCALE ||
            histograms[i].pr_scale > FINEST_SCALE)
            return pmc__papi_failf(
                PAPI_EINVAL, "histogram %d: pr_base is NULL, or pr_scale %u is outside 2 to 131072",
                i, histograms[i].pr_scale);
    return PAPI_OK;
}

int PAPI_sprofil(PAPI_sprofil_t *histograms, int count, int handle, int code, int threshold,
                 int flags)
{
    struct trigger trigger = {.threshold = threshold, .flags = flags};

    if (threshold > 0) {
        int error = check_histograms(histograms, count, flags);

        if (error)
            return error;
        trigger.histograms = calloc((size_t)count, sizeof *histograms);
        if (!trigger.histograms)
            return pmc__papi_fail(PAPI_ENOMEM, nullptr);
        memcpy(trigger.histograms, histograms, (size_t)count * sizeof *histograms);
        trigger.histogram_count = count;
    }

    int error = pmc__papi_set_trigger(handle, code, &trigger);
    if (error)
        free(trigger.histograms);
    return error;
}

int PAPI_profil(void *buckets, unsigned bytes, vptr_t offset, unsigned scale, int handle, int code,
                int threshold, int flags)
{
    PAPI_sprofil_t histogram = {buckets, bytes, offset, scale};

    return PAPI_sprofil(&histogram, 1, handle, code, threshold, flags);
}
