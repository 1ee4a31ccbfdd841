/* Describes one event. It is reported as available exactly if it can be added to a set. */
#include "event/event.h"
#include "set/access.h"
#include "set/set_event.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/pack.h"

#include <hwloc/bitmap.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CPU_LIST_SIZE = 256, LINE_SIZE = 2 * CPU_LIST_SIZE + NAME_MAX };

/* Writes at most LINE_SIZE bytes, and returns the end of the string. */
static char *format_term(char *end, const struct term *term, double scale)
{
    const struct counter_descriptor *descriptor = &term->descriptor;
    char cpus[CPU_LIST_SIZE];

    end = descriptor->class->format_encoding(end, descriptor);
    if (descriptor->core_type)
        end += sprintf(end, " pmu=%s", descriptor->core_type);
    if (descriptor->cpus && hwloc_bitmap_list_snprintf(cpus, sizeof cpus, descriptor->cpus) > 0)
        end += sprintf(end, " cpus=%s", cpus);
    if (term->weight != 1 || scale != 1)
        end += sprintf(end, " times=%.10g", (double)term->weight * scale);
    return end;
}

/* A term that a set adds only to measure the time on another core type. */
static bool is_coverage_term(const struct term *term)
{
    return term->weight == 0 && term->descriptor.core_type && !term->descriptor.topdown;
}

/* Returns one line for each term, or null if out of memory. The caller frees the string. */
static char *format_encoding(const struct event *event)
{
    char *encoding = malloc(event->term_count * LINE_SIZE + 1);
    char *end = encoding;

    if (!encoding)
        return nullptr;
    *end = '\0';
    for (const struct term *term = event->terms; term < event->terms + event->term_count; term++)
        if (!is_coverage_term(term))
            end = format_term(stpcpy(end, end > encoding ? "\n" : ""), term, event->scale);
    return encoding;
}

static int copy_info(struct pmc_event_info **copy, struct pmc_event_info info,
                     const struct event *event)
{
    const char **const strings[] = {&info.name,   &info.label,   &info.canonical, &info.description,
                                    &info.unit,   &info.formula, &info.component, &info.modes,
                                    &info.reason, &info.encoding};
    char *encoding = format_encoding(event);

    info.encoding = encoding;
    *copy =
        encoding ? pmc__pack_strings(&info, sizeof info, strings, ARRAY_SIZE(strings)) : nullptr;
    free(encoding);
    return *copy ? 0 : pmc__fail_memory();
}

static unsigned get_flags(const struct event *event)
{
    unsigned flags = event->flags;

    for (size_t i = 0; i < event->term_count; i++) {
        const struct counter_class *class = event->terms[i].descriptor.class;

        flags |= class->event_flags;
        if (class->is_hardware)
            flags |= PMC_EVENT_HARDWARE;
        if (class->domain == DOMAIN_PACKAGE)
            flags |= PMC_EVENT_PER_PACKAGE;
    }
    return flags;
}

/* Whether the error means that the event is unavailable. Other errors are invalid arguments or
 * transient failures. */
static bool is_unavailable(int error)
{
    return error == PMC_EUNAVAIL || error == PMC_EPERM || error == PMC_ENOFIT || error == PMC_EBUSY;
}

/* Uses the last error as the reason. An event that cannot be fully resolved has no formula or
 * encoding. */
static int describe_unavailable(struct pmc_event_info **info, struct event event, bool is_resolved)
{
    if (!is_resolved)
        event.term_count = 0;
    return copy_info(info,
                     (struct pmc_event_info){.name = event.name,
                                             .label = event.name,
                                             .canonical = event.canonical,
                                             .description = event.description,
                                             .unit = event.unit,
                                             .formula = is_resolved ? event.formula : "",
                                             .component = "",
                                             .modes = "",
                                             .reason = pmc_last_error(),
                                             .flags = get_flags(&event)},
                     &event);
}

static int describe_event(struct pmc_event_info **info, const char *name,
                          const struct pmc_set_opts *opts)
{
    const struct event *event;
    struct event *owned;
    pmc_set *set;
    int result = pmc_set_create(&set, opts);

    if (result < 0)
        return result;
    result = pmc__event_resolve_cached(&event, &owned, name);
    bool is_resolved = result == 0;
    if (is_resolved)
        result = pmc_set_add(set, name);
    if (result == 0)
        result = copy_info(info, *pmc_set_event(set, 0), pmc__set_get_event(set, 0)->event);
    else if (is_unavailable(result))
        result = describe_unavailable(info, *event, is_resolved);
    pmc__event_free(owned);
    pmc_set_destroy(set);
    return result;
}

static int describe_list(struct pmc_event_info **info, const char *text,
                         const struct pmc_set_opts *opts)
{
    struct event_list list;
    int result = pmc__event_list_parse(&list, text);

    if (result < 0)
        return result;
    if (list.count == 1)
        result = describe_event(info, list.items[0].text, opts);
    else
        result = pmc__fail(
            PMC_EINVAL,
            "pmc_event_describe: 'name' (\"%.200s\") is a list; describe one event at a time",
            text);
    pmc__event_list_free(&list);
    return result;
}

int pmc_event_describe(struct pmc_event_info **info, const char *name,
                       const struct pmc_set_opts *opts)
{
    struct saved_error saved_error;

    if (!info)
        return pmc__fail_static(PMC_EINVAL, "pmc_event_describe: argument 'info' is NULL");
    *info = nullptr;
    pmc__save_error(&saved_error);
    int result = name && pmc__is_plain_event_name(name) ? describe_event(info, name, opts)
                                                        : describe_list(info, name, opts);
    if (result == 0)
        pmc__restore_error(&saved_error);
    return result;
}

void pmc_event_info_destroy(struct pmc_event_info *info)
{
    free(info);
}
