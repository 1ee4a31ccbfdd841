/* The slow path of a read: raw counts from the components, and a baseline of the same epoch. */
#include "set/set.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/seqlock.h"

#include <sys/mman.h>

enum { MAX_STACK_RAW_COUNTS = 48, RETRY = 1 };

bool pmc__set_try_enter_as_owner(const pmc_set *set)
{
    if (set->scope.kind != SCOPE_THREAD || READ_ONCE(pmc__thread.key) != set->owner_id)
        return false;
    enter_call();
    return true;
}

static int read_components(pmc_set *set, struct raw_count *raw_counts, bool owner)
{
    int result = 0;

    for (unsigned remaining = set->components_in_use; result == 0 && remaining;) {
        size_t i = pop_component(&remaining);
        result = pmc__components[i]->read(set->states[i], raw_counts, owner);
    }
    return result;
}

int pmc__set_take_reading(pmc_set *set, struct reading *reading, bool owner, bool timed)
{
    if (owner && pmc__fast_path_take_reading(set, reading))
        return 0;
    if (set->fast_path.is_ordered)
        wait_for_earlier_instructions();
    reading->ns = timed || set->needs_times ? get_raw_ns() : 0;
    int result = read_components(set, reading->raw_counts, owner);
    reading->skew_ns = set->needs_times ? get_raw_ns() - reading->ns : 0;
    reading->has_unmonitored_cpus =
        set->scope.kind == SCOPE_CPUS && pmc__scope_has_unmonitored_cpus(&set->scope);

    if (unlikely(READ_ONCE(set->was_interrupted) ||
                 set->prctl_count != pmc__get_prctl_count(set->scope.kind))) {
        for (size_t i = 0; i < set->raw_count_size; i++)
            reading->raw_counts[i].flags |= COUNT_INCOMPLETE;
    }
    if (result == 0 && owner) {
        if (set->needs_times)
            reading->skew_ns += pmc__fast_path_update_skew(set);
        pmc__fast_path_clamp_clocks(&set->fast_path, reading->raw_counts);
        pmc__fast_path_refresh(set, reading->raw_counts);
    }
    return result;
}

int pmc__set_with_scratch(pmc_set *set, scratch_fn *callback, void *context)
{
    size_t count = 2 * set->raw_count_size;
    int result;

    if (count <= MAX_STACK_RAW_COUNTS) {
        struct raw_count raw_counts[MAX_STACK_RAW_COUNTS];
        return callback(set, raw_counts, context);
    }
    if (!__atomic_test_and_set(&set->scratch_in_use, __ATOMIC_ACQUIRE)) {
        result = callback(set, set->scratch, context);
        __atomic_clear(&set->scratch_in_use, __ATOMIC_RELEASE);
        return result;
    }
    /* A concurrent reader of a large set. It may be a signal handler, so it cannot wait. */
    size_t bytes = count * sizeof(struct raw_count);
    void *raw_counts =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (raw_counts == MAP_FAILED)
        return pmc__fail_memory();
    result = callback(set, raw_counts, context);
    munmap(raw_counts, bytes);
    return result;
}

struct request {
    reading_pair_fn *callback;
    void *context;
    bool timed;
    seqcount_t epoch;
};

static void enable_fast_reads(pmc_set *set, const struct reading_pair *readings, seqcount_t epoch)
{
    struct interval interval = make_interval(&readings->from, &readings->to);
    bool is_exact = set->needs_times && set->fast_path.has_values &&
                    evaluate_values(set, &interval, nullptr, false) == PMC_EXACT;

    pmc__fast_path_enable_reads(&set->fast_path, interval.from, epoch, is_exact);
}

static int read_in_epoch(pmc_set *set, struct raw_count *raw_counts, void *context)
{
    const struct request *request = context;
    struct reading_pair readings = {.from.raw_counts = raw_counts,
                                    .to.raw_counts = raw_counts + set->raw_count_size};
    bool running = get_phase(request->epoch) == PHASE_RUNNING;
    bool owner = running && pmc__set_try_enter_as_owner(set);
    int result = 0;

    if (running)
        result = pmc__set_take_reading(set, &readings.to, owner, request->timed);
    else
        pmc__set_load_reading(set, STORED_FINAL, &readings.to);
    pmc__set_load_reading(set, STORED_BASELINE, &readings.from);
    if (seqcount_read_end(&set->fast_path.epoch) != request->epoch)
        result = RETRY;
    if (owner) {
        if (result == 0)
            enable_fast_reads(set, &readings, request->epoch);
        leave_call(set->owner_id);
    }
    return result == 0 ? request->callback(set, &readings, request->context) : result;
}

int pmc__set_with_readings(pmc_set *set, bool timed, reading_pair_fn *callback, void *context)
{
    struct request request = {callback, context, timed, 0};
    int result;

    /* A thread that reopens the set enters PHASE_ZERO, and then waits for the registered readers.
     * New readers must not register meanwhile, or they could starve it. */
    if (get_phase(get_epoch(set)) == PHASE_ZERO)
        return callback(set, &(struct reading_pair){}, context);
    __atomic_add_fetch(&set->readers, 1, __ATOMIC_SEQ_CST);
    do {
        request.epoch = __atomic_load_n(&set->fast_path.epoch, __ATOMIC_SEQ_CST);
        if (get_phase(request.epoch) == PHASE_NEW)
            result =
                pmc__fail_static(PMC_ESTATE, "the set has no counts; call pmc_set_start first");
        else if (get_phase(request.epoch) == PHASE_ZERO)
            result = callback(set, &(struct reading_pair){}, context);
        else
            result = pmc__set_with_scratch(set, read_in_epoch, &request);
    } while (result == RETRY);
    __atomic_sub_fetch(&set->readers, 1, __ATOMIC_RELEASE);
    return result;
}
