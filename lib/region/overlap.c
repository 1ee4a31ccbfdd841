/* The markers of regions that need not nest: start, stop and reset. */
#include "region/call.h"
#include "region/context.h"
#include "region/name.h"
#include "util/error.h"

#include <errno.h>

/* Sets *node to the calling thread's overlapping region `name`, or to null. */
[[nodiscard]] static int find_node(const char *function, const char *name, size_t *length,
                                   region_node **node)
{
    if (!name)
        return pmc__fail(PMC_EINVAL, "%s: argument 'name' is NULL", function);
    *length = strnlen(name, NAME_SCAN_LIMIT);
    if (*length > PMC_REGION_MAX_NAME)
        return pmc__fail(PMC_ELIMIT, "%s: argument 'name' is longer than the limit of %d bytes",
                         function, PMC_REGION_MAX_NAME);
    int result = pmc__region_thread_prepare();
    if (result)
        return result;

    const struct recorder *recorder = pmc__region_thread_get_recorder();
    *node = pmc__recorder_find_child(recorder, &recorder->overlap_root, name, *length);
    return 0;
}

static bool is_started(const region_node *node)
{
    return node && get_node_state(node->seqcount) != NODE_CLOSED;
}

static int fail_wrong_state(const char *function, const char *name, size_t length,
                            const char *state)
{
    int saved_errno = errno;

    pmc__region_thread_pause();
    pmc__log_region_state_error(function, name, length, state);
    pmc__region_thread_resume();
    errno = saved_errno;
    return PMC_ESTATE;
}

static uint64_t get_finished_ticks(const region_node *node)
{
    return get_totals(node, node->seqcount)->first;
}

static struct wait_totals sum_waits(const struct recorder *recorder)
{
    struct wait_totals sum = {};

    for (const region_node *node = recorder->first_wait; node; node = node->next_wait) {
        uint64_t ticks = get_finished_ticks(node);
        for (const region_node *child = node->first_child; child; child = child->next_sibling)
            ticks -= get_finished_ticks(child);
        *(node->wait_kind == PMC_WAIT_MPI ? &sum.mpi_ticks : &sum.openmp_ticks) += ticks;
        sum.sent_bytes += node->sent_bytes;
        sum.received_bytes += node->received_bytes;
    }
    return sum;
}

static void add_growth(uint64_t *sum, uint64_t from, uint64_t to)
{
    WRITE_ONCE(*sum, *sum + saturating_sub(to, from));
}

static void add_waits(struct overlap_state *overlap, struct wait_totals now)
{
    add_growth(&overlap->sum.mpi_ticks, overlap->at_start.mpi_ticks, now.mpi_ticks);
    add_growth(&overlap->sum.openmp_ticks, overlap->at_start.openmp_ticks, now.openmp_ticks);
    add_growth(&overlap->sum.sent_bytes, overlap->at_start.sent_bytes, now.sent_bytes);
    add_growth(&overlap->sum.received_bytes, overlap->at_start.received_bytes, now.received_bytes);
}

int pmc_region_start(const char *name)
{
    region_node *node;
    size_t length;
    int result = find_node(__func__, name, &length, &node);
    struct recorder *recorder = pmc__region_thread_get_recorder();

    if (result == 0 && !node)
        result = pmc__region_thread_add_node(&recorder->overlap_root, name, length, &node);
    if (result)
        return result;
    if (is_started(node))
        return fail_wrong_state(__func__, name, length, "already started");
    node->overlap->at_start = sum_waits(recorder);
    node->overlap->next_started = recorder->first_started;
    __atomic_store_n(&recorder->first_started, node, __ATOMIC_RELEASE);
    open_slow_call(node, take_reading(recorder, node->start));
    return 0;
}

int pmc_region_stop(const char *name)
{
    region_node *node;
    size_t length;
    int result = find_node(__func__, name, &length, &node);

    if (result)
        return result;
    if (!is_started(node))
        return fail_wrong_state(__func__, name, length, "not started");

    struct recorder *recorder = pmc__region_thread_get_recorder();
    region_node **link = &recorder->first_started;
    pmc__close_node(recorder, node, take_reading(recorder, recorder->now));
    add_waits(node->overlap, sum_waits(recorder));
    while (*link != node)
        link = &(*link)->overlap->next_started;
    *link = node->overlap->next_started;
    pmc__region_thread_finish_end(true);
    return 0;
}

/* The totals are not consistent meanwhile, so it excludes both kinds of reader. */
static void clear_totals(struct recorder *recorder, region_node *node)
{
    pthread_mutex_lock(&recorder->mutex);
    pmc__results_lock();
    recorder->reset_calls += get_finished_calls(node);
    memset(node + 1, 0, get_totals_size(recorder) + recorder->raw_reading_size);
    node->min_call_ticks = INT64_MAX;
    node->max_call_ticks = 0;
    node->skew_ticks = 0;
    node->overlap->sum = (struct wait_totals){};
    pmc__results_unlock();
    pthread_mutex_unlock(&recorder->mutex);
}

int pmc_region_reset(const char *name)
{
    region_node *node;
    size_t length;
    int result = find_node(__func__, name, &length, &node);

    if (result)
        return result;
    if (!node)
        return pmc__fail(PMC_ENAME, "%s: no region \"%.200s\" has started on this thread", __func__,
                         name);
    if (is_started(node))
        return fail_wrong_state(__func__, name, length, "still started");
    pmc__region_thread_pause();
    clear_totals(pmc__region_thread_get_recorder(), node);
    pmc__region_thread_resume();
    return 0;
}
