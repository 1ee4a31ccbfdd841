/* The region markers: begin, end, and the other calls that change a thread's current region. */
#include "region/call.h"
#include "region/name.h"
#include "region/process_end.h"
#include "region/trace.h"
#include "util/error.h"
#include "util/hash.h"

#include <errno.h>

STATIC_TLS static struct {
    /* Equal to `recorder`, but null while it is paused, released or inside a rejected region. */
    struct recorder *fast_path_recorder;
    /* The same, but also null if the thread is traced, so that an untraced end tests nothing more.
     */
    struct recorder *untraced_recorder;
    struct recorder *recorder;
    const region_node *node_at_fork; /* in the parent's recorder */
    unsigned attach_block_depth;
} thread_state;

/* Of the one thread that has a `node_at_fork`. */
static struct inherited_counts inherited_counts;

static void block_fast_path(void)
{
    thread_state.fast_path_recorder = thread_state.untraced_recorder = nullptr;
}

static void update_fast_path(struct recorder *recorder)
{
    bool is_blocked = recorder->pause_depth || recorder->rejected_depth || recorder->is_released;

    thread_state.fast_path_recorder = is_blocked ? nullptr : recorder;
    thread_state.untraced_recorder = is_blocked || recorder->trace ? nullptr : recorder;
}

/* A join enters several regions at once, so the inner ones copy the reading of the outermost. */
enum entry_kind { ENTRY_BEGIN, ENTRY_FIRST_BEGIN, ENTRY_JOIN_OUTERMOST, ENTRY_JOIN_INNER };

[[gnu::noinline]] static int open_current_in_raw_form(void)
{
    struct recorder *recorder = thread_state.recorder;

    pmc__read_raw_form(recorder, recorder->current->start);
    open_slow_call(recorder->current, FORM_RAW);
    return 0;
}

ALWAYS_INLINE int open_node(struct recorder *recorder, region_node *node, enum entry_kind kind)
{
    set_current_node(recorder, node);
    if (kind >= ENTRY_JOIN_OUTERMOST)
        WRITE_ONCE(node->is_joined, true);
    if (kind == ENTRY_JOIN_INNER) {
        bool is_raw = get_node_state(node->parent->seqcount) == NODE_OPEN_RAW;
        pmc__open_call_at(recorder, node, node->parent->start, is_raw ? FORM_RAW : FORM_DELTA);
        return 0;
    }
    if (unlikely(!read_delta_form(recorder, node->start)))
        return open_current_in_raw_form();
    seqcount_write_end(&node->seqcount,
                       node->seqcount + (kind == ENTRY_BEGIN ? NODE_OPEN : NODE_OPEN_SLOW));
    return 0;
}

void pmc__region_thread_pause(void)
{
    struct recorder *recorder = thread_state.recorder;

    if (!recorder)
        return;
    block_fast_path();
    if (recorder->pause_depth++ == 0)
        pmc__pause_calls(recorder);
}

void pmc__region_thread_resume(void)
{
    struct recorder *recorder = thread_state.recorder;

    if (!recorder)
        return;
    if (recorder->pause_depth == 1)
        pmc__resume_calls(recorder);
    recorder->pause_depth--;
    update_fast_path(recorder);
}

struct recorder *pmc__region_thread_get_recorder(void)
{
    return thread_state.recorder;
}

void pmc__region_thread_detach(void)
{
    block_fast_path();
    thread_state.recorder = nullptr;
}

void pmc__region_thread_reset_in_child(void)
{
    const region_node *node = pmc_region_here();
    const pmc_set *parent_set =
        thread_state.recorder ? thread_state.recorder->set : inherited_counts.set;
    struct inherited_counts parent_counts = inherited_counts;
    int saved_errno = errno;

    pmc__region_thread_detach();
    thread_state.node_at_fork = node;
    inherited_counts = (struct inherited_counts){};
    if (node) {
        pmc__region_thread_block_attach(true);
        inherited_counts = pmc__inherited_start(parent_set);
        if (parent_counts.set && !pmc__may_be_in_signal_handler())
            pmc__inherited_free(&parent_counts);
        pmc__region_thread_block_attach(false);
    }
    errno = saved_errno;
}

void pmc__region_thread_block_attach(bool is_blocked)
{
    thread_state.attach_block_depth += is_blocked ? 1 : -1U;
}

[[gnu::noinline]] int pmc__region_thread_add_node(region_node *parent, const char *name,
                                                  size_t length, region_node **node)
{
    pmc__region_thread_pause();
    int saved_errno = errno,
        result = pmc__recorder_add_child(thread_state.recorder, parent, name, length, node);
    if (result)
        pmc__log_marker_error(result);
    else if (thread_state.recorder->trace)
        pmc__trace_register_nodes(thread_state.recorder);
    errno = saved_errno;
    pmc__region_thread_resume();
    return result;
}

/* Finds or creates the child of the current node, and opens it. The caller must end a region even
 * if its begin fails, so a failure increments rejected_depth. */
ALWAYS_INLINE int enter_region(struct recorder *recorder, const char *name, size_t length,
                               enum entry_kind kind, uint8_t wait_kind)
{
    region_node *node = nullptr;
    int result = 0;

    if (unlikely(recorder->rejected_depth))
        result = pmc__fail_static(PMC_ELIMIT,
                                  "pmc_region_begin: the begin of an enclosing region failed");
    else if (!(node = pmc__recorder_find_child(recorder, recorder->current, name, length))) {
        result = pmc__region_thread_add_node(recorder->current, name, length, &node);
        kind = kind == ENTRY_BEGIN ? ENTRY_FIRST_BEGIN : kind;
    }
    if (unlikely(result)) {
        recorder->rejected_depth++;
        block_fast_path();
        return result;
    }
    if (wait_kind && !node->wait_kind) {
        node->next_wait = recorder->first_wait;
        recorder->first_wait = node;
        WRITE_ONCE(node->wait_kind, wait_kind);
    }
    *recorder->prediction = node;
    return open_node(recorder, node, kind);
}

static const region_node *get_ancestor(const region_node *node, uint32_t depth)
{
    while (node->depth > depth)
        node = node->parent;
    return node;
}

static bool is_same_path(const region_node *a, const region_node *b)
{
    for (; a != b && a->parent && b->parent; a = a->parent, b = b->parent)
        if (strcmp(a->name, b->name) != 0)
            return false;
    return a->depth == b->depth;
}

/* Enters the regions on the path to `target` that are not open yet, and returns their number. */
static int join_path(struct recorder *recorder, const region_node *target)
{
    uint32_t common_depth = recorder->current->depth;

    if (!is_same_path(recorder->current, get_ancestor(target, common_depth)))
        common_depth = 0;
    for (uint32_t depth = common_depth + 1; depth <= target->depth; depth++) {
        const region_node *node = get_ancestor(target, depth);
        enter_region(recorder, node->name, node->name_length,
                     depth == common_depth + 1 ? ENTRY_JOIN_OUTERMOST : ENTRY_JOIN_INNER,
                     READ_ONCE(node->wait_kind));
    }
    return target->depth - (int)common_depth;
}

/* Binds the symbols and faults in the data that the markers use, so that their first use causes no
 * page fault inside a region. The start of the set has faulted in the code. */
static void prefault_markers(struct recorder *recorder)
{
    const char *volatile first = "a", *volatile second = "b";
    volatile size_t length = 1;
    [[maybe_unused]] volatile int unused = strcmp(first, second) + memcmp(first, second, length);

    pmc__region_thread_pause();
    pmc__region_thread_resume();
    pmc__read_raw_form(recorder, recorder->now);
    take_reading(recorder, recorder->now);
}

static void leave_region(struct recorder *recorder, enum reading_form form);

/* Opens the regions on the path to `target` with a start at the time of the fork. */
static void open_inherited_regions(struct recorder *recorder, const region_node *target)
{
    /* The first pass creates the nodes. That pauses the regions, which would replace the start. */
    int depth = join_path(recorder, target);
    const region_node *innermost = recorder->current;
    enum reading_form form = take_reading(recorder, recorder->now);

    while (depth--)
        leave_region(recorder, form);
    WRITE_ONCE(recorder->has_inherited_regions, true);
    recorder->now[0] = pmc_ticks();
    pmc__read_raw_form(recorder, recorder->now);
    pmc__inherited_subtract(&inherited_counts, recorder, recorder->now);
    for (uint32_t level = 1; level <= innermost->depth; level++) {
        region_node *node = (region_node *)get_ancestor(innermost, level);
        set_current_node(recorder, node);
        WRITE_ONCE(node->is_joined, true);
        pmc__open_call_at(recorder, node, recorder->now, FORM_RAW);
    }
    pmc__region_thread_pause();
    pmc__inherited_free(&inherited_counts);
    pmc__region_thread_resume();
}

[[gnu::noinline]] static int attach_thread(void)
{
    const region_node *node_at_fork = thread_state.node_at_fork;
    int saved_errno = errno;

    if (thread_state.attach_block_depth)
        return pmc__fail_static(PMC_ESTATE, "regions cannot begin or end inside a call that "
                                            "libpmcapi makes, such as malloc");
    pmc__region_thread_block_attach(true);
    if (node_at_fork)
        pmc__inherited_stop(&inherited_counts);
    int result = pmc__context_attach_thread(&thread_state.recorder);
    if (result == 0) {
        prefault_markers(thread_state.recorder);
        thread_state.node_at_fork = nullptr;
        if (node_at_fork)
            open_inherited_regions(thread_state.recorder, node_at_fork);
    } else if (node_at_fork) {
        uint64_t elapsed_ticks = inherited_counts.ticks;
        pmc__inherited_free(&inherited_counts);
        inherited_counts.ticks = pmc_ticks() - elapsed_ticks;
    }
    pmc__region_thread_block_attach(false);
    errno = saved_errno;
    return result;
}

[[gnu::noinline]] static int flush_trace(void)
{
    int saved_errno = errno;

    pmc__region_thread_pause();
    pmc__trace_flush(thread_state.recorder);
    pmc__region_thread_resume();
    errno = saved_errno;
    return 0;
}

/* Readings in delta form expire many times a second, so a thread that ends regions gets here soon
 * after a checkpoint is due. */
void pmc__region_thread_finish_end(bool was_call)
{
    const struct recorder *recorder = thread_state.recorder;
    bool has_ended_outermost = was_call && !get_first_open_node(recorder);

    if (recorder->trace && needs_trace_flush(recorder->trace))
        flush_trace();
    if (likely(recorder->now[0] < READ_ONCE(pmc__checkpoint_ticks)) &&
        likely(!has_ended_outermost || !READ_ONCE(pmc__needs_first_checkpoint)))
        return;
    pmc__region_thread_pause();
    pmc__checkpoint_if_due(has_ended_outermost);
    pmc__region_thread_resume();
}

[[gnu::noinline]] static void restart_counters(struct recorder *recorder)
{
    pmc__region_thread_pause();
    pthread_mutex_lock(&recorder->mutex);
    int result = pmc_set_start(recorder->set);
    recorder->is_released = false;
    pmc__select_delta_routine(recorder);
    pthread_mutex_unlock(&recorder->mutex);
    if (result)
        pmc__log_marker_error(result);
    pmc__region_thread_resume();
}

int pmc__region_thread_prepare(void)
{
    if (unlikely(!thread_state.recorder))
        return attach_thread();
    if (unlikely(thread_state.recorder->pause_depth))
        return pmc__fail_static(PMC_ESTATE, "regions cannot begin or end while this thread is "
                                            "paused; call pmc_region_resume first");
    if (unlikely(thread_state.recorder->is_released))
        restart_counters(thread_state.recorder);
    return 0;
}

[[gnu::noinline]] static int begin_slow_path(const char *name, size_t max_length)
{
    int result = name ? pmc__region_thread_prepare()
                      : pmc__fail_static(PMC_EINVAL, "pmc_region_begin: argument 'name' is NULL");
    if (result)
        return result;

    struct recorder *recorder = thread_state.recorder;
    region_node *node = recorder->current;
    size_t length = strnlen(name, max_length);
    /* If an end had an unmatched name and the innermost open region now begins again, close that
     * region first. Otherwise a misspelled name in a loop nests until PMC_REGION_MAX_DEPTH. */
    if (recorder->unmatched_end_node == node &&
        recorder->unmatched_end_calls == get_finished_calls(node) && !recorder->rejected_depth &&
        has_name_n(node, name, length))
        close_current_node(recorder, take_reading(recorder, recorder->now));
    return enter_region(recorder, name, length, ENTRY_BEGIN, 0);
}

[[gnu::noinline]] static int begin_at_new_address(const char *name)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    if (!recorder || !has_name(*recorder->prediction, name))
        return begin_slow_path(name, NAME_SCAN_LIMIT);
    return open_node(recorder, *recorder->prediction, ENTRY_BEGIN);
}

int pmc_region_begin(const char *name)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    if (unlikely(!recorder || !has_name_at_known_address(*recorder->prediction, name)))
        return begin_at_new_address(name);
    return open_node(recorder, *recorder->prediction, ENTRY_BEGIN);
}

int pmc_region_begin_n(const char *name, size_t length)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    if (unlikely(!recorder || !has_name_n(*recorder->prediction, name, length)))
        return begin_slow_path(name, length);
    return open_node(recorder, *recorder->prediction, ENTRY_BEGIN);
}

/* Ends the innermost region, which may be a rejected one. The caller has updated recorder->now. */
static void leave_region(struct recorder *recorder, enum reading_form form)
{
    if (recorder->rejected_depth) {
        recorder->rejected_depth--;
        update_fast_path(recorder);
    } else if (recorder->current->parent) {
        close_current_node(recorder, form);
    }
}

static const char null_end_name[] = "pmc_region_end: argument 'name' is NULL";

/* Closes the innermost open region that has `name`, if any, and all regions inside it. The caller
 * has updated recorder->now. */
[[gnu::noinline]] static int end_by_name(struct recorder *recorder, const char *name,
                                         size_t max_length, enum reading_form form)
{
    const region_node *innermost = recorder->current, *match = innermost;
    if (!name)
        return pmc__fail_static(PMC_EINVAL, null_end_name);
    size_t length = strnlen(name, max_length);
    while (match && !has_name_n(match, name, length))
        match = match->parent;
    while (match && recorder->current != match->parent)
        close_current_node(recorder, form);
    if (match == innermost) {
        pmc__region_thread_finish_end(true);
        return 0;
    }

    recorder->unmatched_end_node = match || !innermost->parent ? nullptr : innermost;
    recorder->unmatched_end_calls = innermost->parent ? get_finished_calls(innermost) : 0;
    pmc__region_thread_pause();
    int saved_errno = errno;
    pmc__log_mismatched_end(name, length, innermost, match != nullptr);
    errno = saved_errno;
    pmc__region_thread_resume();
    return PMC_ESTATE;
}

[[gnu::noinline]] static int end_slow_path(const char *name, size_t max_length)
{
    int result = name ? pmc__region_thread_prepare() : pmc__fail_static(PMC_EINVAL, null_end_name);
    if (result)
        return result;

    struct recorder *recorder = thread_state.recorder;
    if (recorder->rejected_depth) {
        leave_region(recorder, FORM_DELTA);
        return pmc__fail_static(PMC_ELIMIT, "pmc_region_end: the begin of this region failed");
    }
    return end_by_name(recorder, name, max_length, take_reading(recorder, recorder->now));
}

[[gnu::noinline]] static int end_in_raw_form(struct recorder *recorder, const char *name,
                                             size_t max_length)
{
    pmc__read_raw_form(recorder, recorder->now);
    return end_by_name(recorder, name, max_length, FORM_RAW);
}

/* Closes the current node, whose state is NODE_OPEN. */
ALWAYS_INLINE int finish_fast_end(struct recorder *recorder, region_node *node, bool is_traced)
{
    if (is_traced)
        trace_delta_call(recorder, node, 0);
    close_fast_call(recorder, node);
    return is_traced && unlikely(needs_trace_flush(recorder->trace)) ? flush_trace() : 0;
}

[[gnu::noinline]] static int end_at_new_address(struct recorder *recorder, const char *name)
{
    region_node *node = recorder->current;

    if (node->seqcount & NODE_PAUSED || !has_name(node, name))
        return end_by_name(recorder, name, NAME_SCAN_LIMIT, FORM_DELTA);
    return finish_fast_end(recorder, node, recorder->trace != nullptr);
}

/* Each of the three kinds of end has an instance for untraced threads and one for traced ones. */
ALWAYS_INLINE int end_region(struct recorder *recorder, const char *name, bool is_traced)
{
    if (unlikely(!read_delta_form(recorder, recorder->now)))
        return end_in_raw_form(recorder, name, NAME_SCAN_LIMIT);
    region_node *node = recorder->current;
    if (unlikely(node->seqcount & NODE_PAUSED || !has_name_at_known_address(node, name)))
        return end_at_new_address(recorder, name);
    return finish_fast_end(recorder, node, is_traced);
}

/* For a thread that has no untraced_recorder. Returns null if the end must take the slow path. */
ALWAYS_INLINE struct recorder *get_traced_recorder(void)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    return likely(recorder && recorder->trace->has_delta_values) ? recorder : nullptr;
}

[[gnu::noinline]] static int end_traced(const char *name)
{
    struct recorder *recorder = get_traced_recorder();

    return recorder ? end_region(recorder, name, true) : end_slow_path(name, NAME_SCAN_LIMIT);
}

int pmc_region_end(const char *name)
{
    struct recorder *recorder = thread_state.untraced_recorder;

    return likely(recorder) ? end_region(recorder, name, false) : end_traced(name);
}

ALWAYS_INLINE int end_region_n(struct recorder *recorder, const char *name, size_t length,
                               bool is_traced)
{
    if (unlikely(!read_delta_form(recorder, recorder->now)))
        return end_in_raw_form(recorder, name, length);
    region_node *node = recorder->current;
    if (unlikely(node->seqcount & NODE_PAUSED || !has_name_n(node, name, length)))
        return end_by_name(recorder, name, length, FORM_DELTA);
    return finish_fast_end(recorder, node, is_traced);
}

[[gnu::noinline]] static int end_traced_n(const char *name, size_t length)
{
    struct recorder *recorder = get_traced_recorder();

    return recorder ? end_region_n(recorder, name, length, true) : end_slow_path(name, length);
}

int pmc_region_end_n(const char *name, size_t length)
{
    struct recorder *recorder = thread_state.untraced_recorder;

    return likely(recorder) ? end_region_n(recorder, name, length, false)
                            : end_traced_n(name, length);
}

static bool is_valid_wait_kind(enum pmc_wait_kind kind)
{
    return kind == PMC_WAIT_MPI || kind == PMC_WAIT_OPENMP;
}

static region_node **get_wait_cache_slot(struct recorder *recorder, const char *name)
{
    uint64_t hash = hash_mix((uintptr_t)recorder->current, (uintptr_t)name);

    return &recorder->wait_cache[hash % WAIT_CACHE_SIZE];
}

[[gnu::noinline]] static int begin_wait_slow_path(const char *name, enum pmc_wait_kind kind)
{
    if (!name)
        return pmc__fail_static(PMC_EINVAL, "pmc_region_begin_wait: argument 'name' is NULL");
    if (!is_valid_wait_kind(kind))
        return pmc__fail(PMC_EINVAL,
                         "pmc_region_begin_wait: argument 'kind' is %d, which is not of enum "
                         "pmc_wait_kind",
                         (int)kind);
    int result = pmc__region_thread_prepare();
    if (result)
        return result;

    struct recorder *recorder = thread_state.recorder;
    region_node **slot = get_wait_cache_slot(recorder, name);
    result =
        enter_region(recorder, name, strnlen(name, NAME_SCAN_LIMIT), ENTRY_BEGIN, (uint8_t)kind);
    if (result == 0) {
        *slot = recorder->current;
        recorder->current->wait_name = name;
    }
    return result;
}

/* Sequences of MPI calls often defeat the prediction: one function is called in a loop, and then
 * another. */
[[gnu::noinline]] static int begin_unpredicted_wait(const char *name, enum pmc_wait_kind kind)
{
    struct recorder *recorder = thread_state.fast_path_recorder;
    region_node *node = recorder ? *get_wait_cache_slot(recorder, name) : nullptr;

    if (!node || node->wait_name != name || node->parent != recorder->current)
        return begin_wait_slow_path(name, kind);
    *recorder->prediction = node;
    return open_node(recorder, node, ENTRY_BEGIN);
}

int pmc_region_begin_wait(const char *name, enum pmc_wait_kind kind)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    if (unlikely(!recorder || (*recorder->prediction)->wait_name != name))
        return begin_unpredicted_wait(name, kind);
    return open_node(recorder, *recorder->prediction, ENTRY_BEGIN);
}

ALWAYS_INLINE void add_bytes(region_node *node, uint64_t sent_bytes, uint64_t received_bytes)
{
    WRITE_ONCE(node->sent_bytes, node->sent_bytes + sent_bytes);
    WRITE_ONCE(node->received_bytes, node->received_bytes + received_bytes);
}

/* The current node has the wait_name `name`. */
ALWAYS_INLINE int end_wait(struct recorder *recorder, const char *name, bool is_traced)
{
    if (unlikely(!read_delta_form(recorder, recorder->now)))
        return end_in_raw_form(recorder, name, NAME_SCAN_LIMIT);
    region_node *node = recorder->current;
    if (unlikely(node->seqcount & NODE_PAUSED))
        return end_by_name(recorder, name, NAME_SCAN_LIMIT, FORM_DELTA);
    return finish_fast_end(recorder, node, is_traced);
}

[[gnu::noinline]] static int end_traced_wait(const char *name, uint64_t sent_bytes,
                                             uint64_t received_bytes)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    if (unlikely(!recorder || recorder->current->wait_name != name))
        return pmc_region_end(name);
    add_bytes(recorder->current, sent_bytes, received_bytes);
    return get_traced_recorder() ? end_wait(recorder, name, true)
                                 : end_slow_path(name, NAME_SCAN_LIMIT);
}

int pmc_region_end_wait(const char *name, uint64_t sent_bytes, uint64_t received_bytes)
{
    struct recorder *recorder = thread_state.untraced_recorder;

    if (unlikely(!recorder || recorder->current->wait_name != name))
        return end_traced_wait(name, sent_bytes, received_bytes);
    add_bytes(recorder->current, sent_bytes, received_bytes);
    return end_wait(recorder, name, false);
}

int pmc_region_pause(void)
{
    int result = thread_state.recorder ? 0 : attach_thread();

    pmc__region_thread_pause();
    return result;
}

int pmc_region_resume(void)
{
    if (!thread_state.recorder || !thread_state.recorder->pause_depth)
        return pmc__fail_static(PMC_ESTATE,
                                "pmc_region_resume: this thread's regions are not paused");
    pmc__region_thread_resume();
    return 0;
}

int pmc_region_release(void)
{
    struct recorder *recorder = thread_state.recorder;

    if (pmc_region_here() || (recorder && recorder->first_started))
        return pmc__fail_static(
            PMC_ESTATE, "pmc_region_release: a region is still open on this thread; end it first");
    if (!recorder || !recorder->set || is_shared_set(recorder->set) || recorder->is_released)
        return 0;
    /* A writer that saw an open call may still be reading the set. */
    pmc__results_lock();
    pmc__results_unlock();
    pmc__region_thread_pause();
    pthread_mutex_lock(&recorder->mutex);
    pmc_set_stop(recorder->set, nullptr, 0);
    int result = pmc_set_release(recorder->set);
    recorder->is_released = true;
    pthread_mutex_unlock(&recorder->mutex);
    pmc__region_thread_resume();
    return result;
}

const pmc_region_place *pmc_region_here(void)
{
    const region_node *node =
        thread_state.recorder ? thread_state.recorder->current : thread_state.node_at_fork;

    return node && node->parent ? node : nullptr;
}

int pmc_region_join(const pmc_region_place *place)
{
    struct recorder *recorder = thread_state.fast_path_recorder;

    if (!place)
        return 0;
    /* The thread's own node, as when a wait continues after an OpenMP task. */
    if (recorder && place->parent == recorder->current) {
        open_node(recorder, (region_node *)place, ENTRY_JOIN_OUTERMOST);
        return 1;
    }
    int result = pmc__region_thread_prepare();
    return result ? result : join_path(thread_state.recorder, place);
}

int pmc_region_leave(int joined)
{
    if (joined <= 0)
        return 0;
    int result = pmc__region_thread_prepare();
    if (result)
        return result;

    struct recorder *recorder = thread_state.recorder;
    enum reading_form form = take_reading(recorder, recorder->now);
    bool was_call = false;
    while (joined--) {
        was_call = recorder->current->parent && !recorder->current->is_joined;
        leave_region(recorder, form);
    }
    pmc__region_thread_finish_end(was_call);
    return 0;
}
