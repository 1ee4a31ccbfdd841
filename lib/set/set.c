/* Creating and destroying a set, and adding and removing its events. */
#include "set/set.h"

#include "set/overflow.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/library_io.h"
#include "util/options.h"
#include "util/seqlock.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define KNOWN_FLAGS ((unsigned)(PMC_MULTIPLEX | PMC_RELEASE_ON_STOP | PMC_BY_CPU | PMC_UNORDERED))

static int find_component(const char *name, const char **found)
{
    char known[COMPONENT_LIMIT * 16] = "";
    char *end = known;

    for (size_t i = 0; pmc__components[i]; i++) {
        *found = pmc__components[i]->name;
        if (strcasecmp(name, *found) == 0)
            return 0;
        if (!strstr(known, *found))
            end = stpcpy(stpcpy(end, i ? ", " : ""), *found);
    }
    return pmc__fail(PMC_ENAME, "pmc_set_create: there is no component \"%.100s\"; there are %s",
                     name, known);
}

int pmc_set_create(pmc_set **set, const struct pmc_set_opts *opts)
{
    struct pmc_set_opts options;
    const char *component = nullptr;
    RECORD_ALL_READS();

    if (!set)
        return CHECK_NOT_NULL("pmc_set_create", set);
    *set = nullptr;
    int result = COPY_OPTIONS(&options, opts, flags);
    if (result == 0 && (options.flags & ~KNOWN_FLAGS))
        result = pmc__fail(PMC_EINVAL, "pmc_set_create: opts->flags has the unknown bits %#x",
                           options.flags & ~KNOWN_FLAGS);
    if (result == 0 && options.component && options.component[0])
        result = find_component(options.component, &component);
    if (result < 0)
        return result;

    const uint64_t *process = pmc__get_process_key();
    pmc_set *created = process ? malloc(sizeof *created) : nullptr;
    if (!created)
        return pmc__fail_memory();
    *created = (pmc_set){
        .fast_path = {.epoch = PHASE_NEW, .process = process},
        .flags = options.flags,
        .component = component,
        .process = READ_ONCE(*process),
    };
    pmc__fast_path_init(created);
    result = pmc__scope_parse(&created->scope, options.scope, options.flags & PMC_BY_CPU);
    if (result < 0)
        free(created);
    else
        *set = created;
    return result;
}

static void drop_events(pmc_set *set, size_t retained_count)
{
    while (set->event_count > retained_count) {
        struct set_event *set_event = set->events[--set->event_count];
        set->size -= !set_event->hidden;
        pmc__set_event_destroy(set_event);
    }
}

void pmc_set_destroy(pmc_set *set)
{
    if (!set)
        return;
    if (!pmc__overflows_disarm(set)) {
        /* A callback on another thread may still read the set, so its memory is never freed. */
        pmc__set_disable_counters(set);
        return;
    }
    pmc__set_close(set);
    pmc__set_free_metrics(set);
    drop_events(set, 0);
    pmc__scope_free(&set->scope);
    free(set->events);
    free(set->visible);
    free(set->counters);
    free(set->stored[STORED_BASELINE].reading.raw_counts);
    free(set->fast_path.entries);
    free(set);
}

static bool grow_event_array(struct set_event ***events, size_t count)
{
    struct set_event **grown = reallocarray(*events, count + 1, sizeof(struct set_event *));

    if (grown)
        *events = grown;
    return grown != nullptr;
}

static int append_event(pmc_set *set, const char *name, unsigned group_id, bool hidden)
{
    struct set_event *set_event;

    if ((hidden ? set->event_count - set->size : set->size) == PMC_MAX_EVENTS)
        return pmc__fail(PMC_ELIMIT, "pmc_set_add: a set holds at most %d events; use several sets",
                         PMC_MAX_EVENTS);
    if (!grow_event_array(&set->events, set->event_count) ||
        !grow_event_array(&set->visible, set->size))
        return pmc__fail_memory();
    int result = pmc__set_event_create(&set_event, name, &set->scope);
    if (result < 0)
        return result;
    set_event->group_id = group_id;
    set_event->hidden = hidden;
    set->events[set->event_count++] = set_event;
    if (!hidden)
        set->visible[set->size++] = set_event;
    return 0;
}

/* Reopening a set discards its counts, so any error is first provoked on a copy. */
static int try_opening_copy(const pmc_set *set)
{
    struct pmc_set_opts opts = {sizeof opts, set->scope.spec, set->component, set->flags};
    pmc_set *copy;
    int result = pmc_set_create(&copy, &opts);

    for (size_t i = 0; result == 0 && i < set->event_count; i++) {
        const struct set_event *set_event = set->events[i];
        result =
            append_event(copy, set_event->resolved->name, set_event->group_id, set_event->hidden);
    }
    if (result == 0)
        result = pmc__set_reopen(copy);
    pmc_set_destroy(copy);
    return result;
}

/* `result` is the result of appending the events from index `first` on. */
static int open_or_roll_back(pmc_set *set, size_t first, int result)
{
    if (result == 0 && get_phase(get_epoch(set)) == PHASE_STOPPED &&
        !pmc__set_can_change_in_place(set))
        result = try_opening_copy(set);
    if (result == 0)
        result = pmc__set_open_from(set, first);
    if (result < 0)
        drop_events(set, first);
    return result;
}

int pmc_set_add(pmc_set *set, const char *events)
{
    RECORD_ALL_READS();
    struct event_list list;
    int result = CHECK_STOPPED("pmc_set_add", set) ?: CHECK_NOT_NULL("pmc_set_add", events);

    if (result == 0)
        result = pmc__event_list_parse(&list, events);
    if (result < 0)
        return result;

    size_t first = set->event_count;
    for (size_t i = 0; result == 0 && i < list.count; i++) {
        set->next_group_id += i == 0 || list.items[i].group_id != list.items[i - 1].group_id;
        result = append_event(set, list.items[i].text, set->next_group_id, false);
    }
    pmc__event_list_free(&list);
    return open_or_roll_back(set, first, result);
}

int pmc__set_add_operands(pmc_set *set, const char *const *names, size_t count,
                          const struct set_event **events)
{
    RECORD_ALL_READS();
    int result = 0;

    if (count == 0)
        return 0;

    size_t first = set->event_count;
    set->next_group_id++;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = append_event(set, names[i], set->next_group_id, true);
    result = open_or_roll_back(set, first, result);
    for (size_t i = 0; result == 0 && i < count; i++)
        events[i] = set->events[first + i];
    return result;
}

static void remove_from_array(struct set_event **events, size_t *count,
                              const struct set_event *set_event)
{
    size_t stored = 0;

    for (size_t i = 0; i < *count; i++)
        if (events[i] != set_event)
            events[stored++] = events[i];
    *count = stored;
}

/* Components can undo only their last add. */
static void remove_event(pmc_set *set, struct set_event *set_event)
{
    pmc__set_begin_change(set);
    if (set->open && set_event == set->events[set->event_count - 1])
        pmc__unassign_last_event(set);
    else
        pmc__set_close(set);
    set->overflow_count -= set_event->overflow != nullptr;
    remove_from_array(set->events, &set->event_count, set_event);
    remove_from_array(set->visible, &set->size, set_event);
    pmc__set_event_destroy(set_event);
    pmc__set_end_change(set);
}

void pmc__set_drop_operands(pmc_set *set, size_t count)
{
    for (size_t i = set->event_count; count > 0 && i-- > 0;)
        if (set->events[i]->hidden) {
            remove_event(set, set->events[i]);
            count--;
        }
}

void pmc__set_drop_last_event(pmc_set *set)
{
    remove_event(set, set->visible[set->size - 1]);
}

static struct set_event *find_event(const pmc_set *set, const char *name)
{
    for (size_t i = 0; i < set->size; i++)
        if (strcasecmp(set->visible[i]->info.name, name) == 0)
            return set->visible[i];
    return nullptr;
}

int pmc_set_remove(pmc_set *set, const char *event)
{
    struct event_list list;
    int result = CHECK_STOPPED("pmc_set_remove", set) ?: CHECK_NOT_NULL("pmc_set_remove", event);

    if (result == 0)
        result = pmc__event_list_parse(&list, event);
    if (result < 0)
        return result;

    struct set_event *set_event = list.count == 1 ? find_event(set, list.items[0].text) : nullptr;
    pmc__event_list_free(&list);
    if (!set_event)
        return pmc__fail(
            PMC_ENAME,
            "pmc_set_remove: the set has no event \"%.200s\"; pmc_set_event lists those it "
            "has",
            event);
    remove_event(set, set_event);
    return 0;
}

size_t pmc_set_size(const pmc_set *set)
{
    return set ? set->size : 0;
}

const struct set_event *pmc__set_get_event(const pmc_set *set, size_t index)
{
    return index < pmc_set_size(set) ? set->visible[index] : nullptr;
}

const struct pmc_event_info *pmc_set_event(const pmc_set *set, size_t index)
{
    return index < pmc_set_size(set) ? &set->visible[index]->info : nullptr;
}

const struct scope *pmc__set_get_scope(const pmc_set *set)
{
    return &set->scope;
}

size_t pmc__set_get_raw_count_size(const pmc_set *set)
{
    return set->raw_count_size;
}

bool pmc__set_is_gauge(const pmc_set *set, size_t raw_count_index)
{
    for (size_t i = 0; i < set->counter_count; i++) {
        const struct counter *counter = &set->counters[i]->counter;
        if (raw_count_index - counter->first_index < counter->target_count)
            return counter->descriptor.class->event_flags & PMC_EVENT_GAUGE;
    }
    return false;
}
