/* The app component: the program's own counters, as the events "app::NAME". */
#include "app/counts.h"
#include "app/registry.h"
#include "component/mmap_snapshot.h"
#include "component/plain.h"
#include "util/error.h"

#include <stdio.h>

#define PREFIX "app::"

/* With neither `block` nor `segment`, it counts all threads of this process. */
struct app_handle {
    const pmc_counter *counter;
    struct count_block *block; /* of the counted thread */
    struct segment *segment;   /* of the counted commands */
    size_t segment_index;
    struct mmap_snapshot snapshot;
};

static int open_for_thread(struct app_handle *app, struct counter *counter)
{
    if (!(app->block = pmc__counts_acquire()))
        return pmc__fail_memory();
    uint64_t *count = &app->block->counts[app->counter->index];

    __atomic_fetch_add(count, 0, __ATOMIC_RELAXED); /* so that its page fault is not counted */
    app->snapshot = (struct mmap_snapshot){.seqcount = &app->counter->callback_state,
                                           .expected_seqcount = CALLBACK_ABSENT,
                                           .reg = (uintptr_t)count};
    if (counter->target_count == 1)
        counter->fast_read = FAST_READ_MEMORY;
    return 0;
}

static int open_for_commands(struct app_handle *app, const struct counter *counter)
{
    int error = pmc__counter_export_segment(&app->segment);

    if (!error && !pmc__segment_get_index(app->segment, app->counter->name, &app->segment_index))
        return pmc__fail(PMC_ELIMIT, "%s: the commands already have %d counters", counter->name,
                         PMC_MAX_COUNTERS);
    return error;
}

static int open_counter(void *handle, struct counter *counter)
{
    struct app_handle *app = handle;
    pmc_counter *found;
    bool is_per_process = counter->descriptor.class->event_flags & PMC_EVENT_PER_PROCESS;
    int error = pmc__counter_find(&found, get_plain_instance(counter), counter->name);

    if (error)
        return error;
    app->counter = found;
    counter->aggregate_only = counter->target_count > 1 || counter->scope != SCOPE_THREAD;
    if (counter->scope == SCOPE_THREAD)
        return is_per_process ? 0 : open_for_thread(app, counter);
    if (counter->scope == SCOPE_COMMANDS)
        return open_for_commands(app, counter);
    if (counter->scope == SCOPE_PROCESSES && pmc__counts_own_process(counter))
        return 0;
    return pmc__fail(PMC_EUNAVAIL,
                     "%s: a program's own counters can be counted only in the scopes \"thread\", "
                     "\"process\" and \"commands\"",
                     counter->name);
}

static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *, struct plain_pass *pass)
{
    const struct app_handle *app = handle;
    const pmc_counter *source = app->counter;
    uint64_t flags = 0;

    if (app->segment) {
        uint64_t sum = pmc__segment_sum(app->segment, app->segment_index, &flags);
        return make_plain_count(pass, sum, flags);
    }
    uint64_t count = app->block
                         ? __atomic_load_n(&app->block->counts[source->index], __ATOMIC_RELAXED)
                         : pmc__counts_sum(source->index, &flags);
    if (!has_callback(source))
        return make_plain_count(pass, count, flags);
    /* An event that was added before its gauge was created would be subtracted like a counter. */
    if (source->is_gauge && !(counter->descriptor.class->event_flags & PMC_EVENT_GAUGE))
        flags |= COUNT_LOST;
    return make_plain_count(pass, count + source->read(source->user) - source->initial_value,
                            flags);
}

static void close_counter(void *handle, bool)
{
    const struct app_handle *app = handle;

    if (app->block)
        pmc__counts_release(app->block);
}

static const struct mmap_snapshot *get_snapshot(const void *state, const struct counter *counter)
{
    return &((const struct app_handle *)pmc__plain_get_handle(state, counter))->snapshot;
}

static const struct plain_ops ops = {sizeof(struct app_handle), open_counter, read_counter,
                                     close_counter};

static const struct counter_class thread_class = PLAIN_CLASS(ops);
static const struct counter_class callback_class =
    PLAIN_CLASS(ops, .event_flags = PMC_EVENT_PER_PROCESS);
static const struct counter_class gauge_class =
    PLAIN_CLASS(ops, .event_flags = PMC_EVENT_PER_PROCESS | PMC_EVENT_GAUGE);

static const struct plain_event *get_row(const pmc_counter *counter)
{
    static const struct plain_event rows[] = {{"", "", "", &thread_class, "counter"},
                                              {"", "", "", &callback_class, "callback"},
                                              {"", "", "", &gauge_class, "gauge"}};

    return &rows[has_callback(counter) ? 1 + counter->is_gauge : 0];
}

static struct pmc_event_entry describe_counter(const pmc_counter *counter,
                                               char name[EVENT_NAME_SIZE])
{
    snprintf(name, EVENT_NAME_SIZE, PREFIX "%s", counter->name);
    return (struct pmc_event_entry){
        name, "", __atomic_load_n(&counter->description, __ATOMIC_ACQUIRE) ?: "",
        __atomic_load_n(&counter->unit, __ATOMIC_ACQUIRE) ?: "count", PMC_EVENTS_NATIVE};
}

static bool owns_name(const char *name)
{
    return skip_name_prefix(name, PREFIX) != nullptr;
}

static int resolve_name(struct event *event, const char *name)
{
    char canonical[EVENT_NAME_SIZE];
    pmc_counter *counter;
    int error =
        owns_name(name) ? pmc__counter_find(&counter, name + strlen(PREFIX), name) : NO_MATCH;

    if (error)
        return error;
    struct pmc_event_entry entry = describe_counter(counter, canonical);
    error = pmc__plain_add_term(event, canonical, get_row(counter), counter->name, 0);
    event->unit = entry.unit;
    return error ?: pmc__replace_string(&event->description, entry.description);
}

static int enumerate_counters(pmc_event_fn *visit, void *user)
{
    char name[EVENT_NAME_SIZE];
    int result = 0;

    for (const pmc_counter *counter = nullptr;
         result == 0 && (counter = pmc__counter_get_next(counter));) {
        struct pmc_event_entry entry = describe_counter(counter, name);
        if (__atomic_load_n(&counter->is_created, __ATOMIC_ACQUIRE))
            result = visit(&entry, user);
    }
    return result;
}

static bool probe(char *message, size_t size)
{
    snprintf(message, size, "counts " PREFIX "NAME, which a program makes with pmc_counter_create");
    return true;
}

static const struct event_source event_source = {
    .owns_name = owns_name, .resolve = resolve_name, .enumerate_native = enumerate_counters};

DEFINE_PLAIN_COMPONENT(pmc__app_component, ops, .name = "app", .event_source = &event_source,
                       .probe = probe, .get_snapshot = get_snapshot);
