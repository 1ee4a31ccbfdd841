#include "component/event.h"

#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int pmc__event_create(struct event **event, const char *name, unsigned modes)
{
    size_t name_size = strlen(name) + 1;

    *event = malloc(sizeof **event + name_size);
    if (!*event)
        return pmc__fail_memory();
    **event = (struct event){
        .name = memcpy(*event + 1, name, name_size), .unit = "count", .modes = modes, .scale = 1};
    return 0;
}

void pmc__event_free(struct event *event)
{
    while (event) {
        struct event *fallback = event->fallback;

        free(event->canonical);
        free(event->description);
        free(event->formula);
        free(event->terms);
        free(event);
        event = fallback;
    }
}

static bool is_same_counter(const struct counter_descriptor *a, const struct counter_descriptor *b)
{
    return a->class == b->class && a->type == b->type && a->bp_type == b->bp_type &&
           a->config == b->config && a->config1 == b->config1 && a->config2 == b->config2 &&
           a->cpus == b->cpus && a->core_type == b->core_type &&
           is_same_selector(a->selector, b->selector);
}

int pmc__event_add_term(struct event *event, const struct counter_descriptor *descriptor,
                        int64_t weight)
{
    if (descriptor->kernel_only && event->modes == MODE_USER)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the tracepoint is in the kernel, so user mode would always count 0; "
                         "remove the mode modifier",
                         event->name);
    for (size_t i = 0; i < event->term_count; i++) {
        if (is_same_counter(&event->terms[i].descriptor, descriptor)) {
            event->terms[i].weight += weight;
            return 0;
        }
    }
    struct term *terms = reallocarray(event->terms, event->term_count + 1, sizeof *terms);
    if (!terms)
        return pmc__fail_memory();
    /* The first top-down term is the group leader, which must be the first term of the event. */
    bool is_leader = descriptor->topdown && event->term_count > 0 && !terms[0].descriptor.topdown;
    size_t index = is_leader ? 0 : event->term_count;
    memmove(&terms[index + 1], &terms[index], (event->term_count++ - index) * sizeof *terms);
    terms[index] = (struct term){*descriptor, weight};
    event->terms = terms;
    return 0;
}

int pmc__replace_printf(char **field, const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0)
        return pmc__fail_memory();
    free(*field);
    *field = string;
    return 0;
}

int pmc__replace_string(char **field, const char *string)
{
    char *copy = strdup(string);

    if (!copy)
        return pmc__fail_memory();
    free(*field);
    *field = copy;
    return 0;
}

int pmc__event_set_names(struct event *event, const char *canonical, const char *description)
{
    int error = pmc__replace_string(&event->canonical, canonical);

    return error ? error : pmc__replace_string(&event->description, description);
}

int pmc__event_add_terms(struct event *event, const struct event *source, int64_t weight)
{
    int error = 0;

    for (size_t i = 0; !error && i < source->term_count; i++)
        error = pmc__event_add_term(event, &source->terms[i].descriptor,
                                    source->terms[i].weight * weight);
    return error;
}
