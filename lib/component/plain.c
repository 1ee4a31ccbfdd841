#include "component/plain.h"

#include "clock/clock.h"
#include "util/concurrent_table.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/parse.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct plain_counter {
    const struct counter *counter;
    struct plain_counter *next;
    max_align_t handle[];
};

/* The state of a component: its counters, the most recently added first. */
struct plain_list {
    struct plain_counter *head;
};

static const struct plain_ops *get_ops(const struct counter *counter)
{
    return counter->descriptor.class->plain_ops;
}

static void close_first(struct plain_list *list, bool forked)
{
    struct plain_counter *first = list->head;

    list->head = first->next;
    if (get_ops(first->counter)->close)
        get_ops(first->counter)->close(first->handle, forked);
    free(first);
}

int pmc__plain_add(void **state, struct counter *counter, const struct plain_ops *ops)
{
    if (get_ops(counter) != ops)
        return NOT_HANDLED;
    if (counter->modes != MODE_DEFAULT && counter->modes != MODE_ALL)
        return pmc__fail(PMC_EUNAVAIL, "%s: the event cannot be split by mode; remove :u or :k",
                         counter->name);
    if (!*state && !(*state = calloc(1, sizeof(struct plain_list))))
        return pmc__fail_memory();

    struct plain_list *list = *state;
    struct plain_counter *added = calloc(1, sizeof *added + ops->handle_size);
    if (!added)
        return pmc__fail_memory();
    added->counter = counter;
    added->next = list->head;
    list->head = added;
    counter->modes_used = MODE_ALL;
    int error = ops->open ? ops->open(added->handle, counter) : 0;
    if (error)
        close_first(list, false);
    return error;
}

void pmc__plain_drop_last(void *state)
{
    close_first(state, false);
}

int pmc__plain_read(void *state, struct raw_count *raw_counts, bool)
{
    struct plain_pass pass = {.now_ns = get_raw_ns()};
    int saved_errno = errno;

    for (struct plain_counter *item = ((struct plain_list *)state)->head; item; item = item->next) {
        const struct counter *counter = item->counter;
        struct raw_count *counts = &raw_counts[counter->first_index];

        for (size_t i = 0; i < counter->target_count; i++)
            counts[i] =
                i > 0 && counter->aggregate_only
                    ? make_plain_count(&pass, 0, counts->flags & COUNT_LOST)
                    : get_ops(counter)->read(item->handle, counter, &counter->targets[i], &pass);
    }
    errno = saved_errno;
    return 0;
}

void pmc__plain_on_thread_exit(void *state)
{
    for (struct plain_counter *item = ((struct plain_list *)state)->head; item; item = item->next)
        get_ops(item->counter)->on_thread_exit(item->handle, item->counter);
}

void pmc__plain_close(void *state, bool forked)
{
    struct plain_list *list = state;

    while (list->head)
        close_first(list, forked);
    free(list);
}

void *pmc__plain_get_handle(const void *state, const struct counter *counter)
{
    struct plain_counter *item = ((const struct plain_list *)state)->head;

    while (item->counter != counter)
        item = item->next;
    return item->handle;
}

char *pmc__plain_format_encoding(char *buffer, const struct counter_descriptor *descriptor)
{
    const struct counter counter = {.descriptor = *descriptor};
    const char *instance = get_plain_instance(&counter);

    snprintf(buffer, ENCODING_SIZE, "%s%s%s", get_plain_event(&counter)->origin,
             instance ? " " : "", instance ? instance : "");
    return buffer + strlen(buffer);
}

const struct plain_event *pmc__plain_find_event(const struct plain_event *table, const char *name)
{
    for (; table->name; table++)
        if (is_same_name(name, table->name))
            return table;
    return nullptr;
}

struct interned_string {
    struct concurrent_table_link link;
    char string[];
};

static bool has_string(const void *entry, const void *string)
{
    return strcmp(((const struct interned_string *)entry)->string, string) == 0;
}

/* A descriptor owns no memory, so its strings last for the life of the process. */
static const char *intern_string(const char *string)
{
    static struct concurrent_table strings;
    uint32_t hash = hash_name(string);
    const struct interned_string *found = concurrent_table_find(&strings, hash, has_string, string);

    if (found)
        return found->string;
    size_t size = strlen(string) + 1;
    struct interned_string *added = malloc(sizeof *added + size);
    if (!added)
        return nullptr;
    memcpy(added->string, string, size);
    pmc__concurrent_table_insert(&strings, hash, &added->link);
    return added->string;
}

int pmc__plain_add_term(struct event *event, const char *canonical, const struct plain_event *row,
                        const char *instance, uint32_t device)
{
    if (instance && !(instance = intern_string(instance)))
        return pmc__fail_memory();
    struct counter_descriptor descriptor = {.class = row->class,
                                            .type = device,
                                            .config = (uintptr_t)row,
                                            .config1 = (uintptr_t)instance};

    event->unit = row->unit;
    return pmc__event_set_names(event, canonical, row->description)
               ?: pmc__event_add_term(event, &descriptor, 1);
}

bool pmc__plain_owns_name(const struct plain_names *names, const char *name)
{
    return pmc__plain_find_event(names->portable, name) ||
           (names->prefix && skip_name_prefix(name, names->prefix));
}

static int resolve_instance(const struct plain_names *names, struct event *event, const char *name)
{
    char instance[EVENT_NAME_SIZE], canonical[2 * EVENT_NAME_SIZE];

    stpcpy(instance, name + strlen(names->prefix));
    char *colon = strrchr(instance, ':');
    if (!colon)
        return pmc__fail(PMC_ENAME, "no event is called \"%s\"; the syntax is %s%s:%s", name,
                         names->prefix, names->instance_syntax, names->per_instance->name);
    *colon = '\0';
    const struct plain_event *row = pmc__plain_find_event(names->per_instance, colon + 1);
    if (!row)
        return NO_MATCH;
    snprintf(canonical, sizeof canonical, "%s%s:%s", names->prefix, instance, row->name);
    return pmc__plain_add_term(event, canonical, row, instance, 0);
}

int pmc__plain_resolve(const struct plain_names *names, struct event *event, const char *name)
{
    const struct plain_event *row = pmc__plain_find_event(names->portable, name);

    if (row)
        return pmc__plain_add_term(event, row->name, row, nullptr, 0);
    return pmc__plain_owns_name(names, name) ? resolve_instance(names, event, name) : NO_MATCH;
}

int pmc__plain_enumerate(const struct plain_event *table, const char *prefix, pmc_event_fn *visit,
                         void *user)
{
    char name[EVENT_NAME_SIZE];
    int result = 0;

    for (; result == 0 && table->name; table++) {
        snprintf(name, sizeof name, "%s%s", prefix, table->name);
        result = visit(&(struct pmc_event_entry){name, "", table->description, table->unit,
                                                 *prefix ? PMC_EVENTS_NATIVE : PMC_EVENTS_PORTABLE},
                       user);
    }
    return result;
}

bool pmc__counts_own_process(const struct counter *counter)
{
    pid_t self = getpid();

    for (size_t i = 0; i < counter->target_count; i++)
        if (counter->targets[i].pid != self && counter->targets[i].pid != 0)
            return false;
    return true;
}
