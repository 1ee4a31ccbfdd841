/* The common part of components whose values are plain numbers, such as the fields of a file. Their
 * counters always run, are never multiplexed, and have no modes, overflow events or samples. */
#ifndef PMC_LIB_COMPONENT_PLAIN_H
#define PMC_LIB_COMPONENT_PLAIN_H

#include "component/event_source.h"

#include <string.h>

/* One row of a component's table of events. A row with a null name ends the table. */
struct plain_event {
    const char *name, *description, *unit;
    const struct counter_class *class;
    const char *origin; /* where the value comes from, for pmc_event_describe() */
    unsigned field;     /* only the component interprets it */
};

static inline const struct plain_event *get_plain_event(const struct counter *counter)
{
    return (const struct plain_event *)(uintptr_t)counter->descriptor.config;
}

/* The interface, device or counter that the event's name selects, or null. */
static inline const char *get_plain_instance(const struct counter *counter)
{
    return (const char *)(uintptr_t)counter->descriptor.config1;
}

enum { PLAIN_CACHE_FIELDS = 4 };

/* One read of all the counters that a component has in a set. */
struct plain_pass {
    uint64_t now_ns;
    /* Initially zero. A component may keep here what one counter has read for the others. */
    bool is_cached;
    const char *instance;
    uint64_t flags, fields[PLAIN_CACHE_FIELDS];
};

static inline struct raw_count make_plain_count(const struct plain_pass *pass, uint64_t count,
                                                uint64_t flags)
{
    return (struct raw_count){count, pass->now_ns, pass->now_ns, flags};
}

struct plain_ops {
    size_t handle_size; /* the bytes that each counter gets as `handle`, initially zero */

    /* Optional. After an error, `close` is called too. */
    int (*open)(void *handle, struct counter *counter);

    /* The value for one target, under the rules of component.read. If the counter is
     * aggregate_only, it is called for the first target only. */
    struct raw_count (*read)(void *handle, const struct counter *counter,
                             const struct target *target, struct plain_pass *pass);

    void (*close)(void *handle, bool forked); /* optional */

    /* Required if the component's on_thread_exit is pmc__plain_on_thread_exit. */
    void (*on_thread_exit)(void *handle, const struct counter *counter);
};

/* Initialises a struct counter_class; further designators may follow `ops`. */
#define PLAIN_CLASS(ops, ...)   \
    {.plain_ops = &(ops),       \
     .default_modes = MODE_ALL, \
     .format_encoding = pmc__plain_format_encoding __VA_OPT__(, ) __VA_ARGS__}

char *pmc__plain_format_encoding(char *buffer, const struct counter_descriptor *descriptor);

/* The operations of struct component. */
int pmc__plain_add(void **state, struct counter *counter, const struct plain_ops *ops);
void pmc__plain_drop_last(void *state);
int pmc__plain_read(void *state, struct raw_count *raw_counts, bool is_owner);
void pmc__plain_on_thread_exit(void *state);
void pmc__plain_close(void *state, bool forked);

void *pmc__plain_get_handle(const void *state, const struct counter *counter);

/* Defines `variable`. The remaining arguments are designators of struct component. */
#define DEFINE_PLAIN_COMPONENT(variable, ops, ...)                        \
    static int add_counter(void **state, struct counter *counter)         \
    {                                                                     \
        return pmc__plain_add(state, counter, &(ops));                    \
    }                                                                     \
    const struct component variable = {.add = add_counter,                \
                                       .drop_last = pmc__plain_drop_last, \
                                       .read = pmc__plain_read,           \
                                       .close = pmc__plain_close,         \
                                       __VA_ARGS__}

/* Returns null if `table` has no such name. */
const struct plain_event *pmc__plain_find_event(const struct plain_event *table, const char *name);

/* Sets the names and the unit of `event`, and adds a term for `row`. `instance` may be null, and is
 * copied. */
[[nodiscard]] int pmc__plain_add_term(struct event *event, const char *canonical,
                                      const struct plain_event *row, const char *instance,
                                      uint32_t device);

/* The names of a component: portable ones, and optionally "PREFIX" "INSTANCE:NAME". */
struct plain_names {
    const struct plain_event *portable;
    const char *prefix;
    const char *instance_syntax; /* for messages */
    const struct plain_event *per_instance;
};

/* As the operations of struct event_source. */
bool pmc__plain_owns_name(const struct plain_names *names, const char *name);
int pmc__plain_resolve(const struct plain_names *names, struct event *event, const char *name);

/* Visits each name with `prefix` before it. Names that have a prefix are native. */
int pmc__plain_enumerate(const struct plain_event *table, const char *prefix, pmc_event_fn *visit,
                         void *user);

/* Defines the event source `variable`. Designators of struct event_source may follow `names`. */
#define DEFINE_PLAIN_EVENT_SOURCE(variable, names, ...)                                 \
    static bool owns_name(const char *name)                                             \
    {                                                                                   \
        return pmc__plain_owns_name(&(names), name);                                    \
    }                                                                                   \
    static int resolve_name(struct event *event, const char *name)                      \
    {                                                                                   \
        return pmc__plain_resolve(&(names), event, name);                               \
    }                                                                                   \
    static int enumerate_names(pmc_event_fn *visit, void *user)                         \
    {                                                                                   \
        return pmc__plain_enumerate((names).portable, "", visit, user);                 \
    }                                                                                   \
    static const struct event_source variable = {.owns_name = owns_name,                \
                                                 .resolve = resolve_name,               \
                                                 .enumerate_portable = enumerate_names, \
                                                 __VA_ARGS__}

/* The rest of `name` after `prefix`, in any case, or null. */
static inline const char *skip_name_prefix(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : nullptr;
}

/* Whether all the counter's targets are threads of the calling process. */
bool pmc__counts_own_process(const struct counter *counter);

#endif
