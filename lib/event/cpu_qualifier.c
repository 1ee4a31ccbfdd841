#include "event/cpu_qualifier.h"

#include "util/error.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_CPU_DIGITS = 6;

const char *pmc__split_cpu_qualifier(char buffer[EVENT_NAME_SIZE], int *cpu, const char *text)
{
    static const char qualifier[] = ":cpu=";
    const char *start = strchr(text, '=') ? strcasestr(text, qualifier) : nullptr;
    const char *digits = start ? start + strlen(qualifier) : "";
    size_t length = strspn(digits, "0123456789");

    *cpu = -1;
    if (length == 0 || length > MAX_CPU_DIGITS || (digits[length] && digits[length] != ':') ||
        strlen(text) >= EVENT_NAME_SIZE)
        return text;
    *cpu = (int)strtol(digits, nullptr, 10);
    stpcpy(mempcpy(buffer, text, (size_t)(start - text)), digits + length);
    return buffer;
}

/* A thread's time on other CPUs is missing from the time running, as if the counter had been
 * multiplexed. So each term gets a copy of weight 0 on the other CPUs, which accounts for it. */
static int select_cpu(struct event *event, int cpu)
{
    size_t term_count = event->term_count;
    int error = 0;

    for (size_t i = 0; i < term_count; i++) {
        struct counter_descriptor *descriptor = &event->terms[i].descriptor;

        if (descriptor->selector.kind ||
            descriptor->class->event_flags & (PMC_EVENT_PER_HOST | PMC_EVENT_PER_DEVICE))
            return pmc__fail(PMC_EINVAL, "%s: :cpu= does not apply to this event", event->name);
        descriptor->selector = (struct cpu_selector){SELECT_ONE_CPU, cpu};
    }
    for (size_t i = 0; !error && i < term_count; i++) {
        struct counter_descriptor descriptor = event->terms[i].descriptor;

        descriptor.selector.kind = SELECT_OTHER_CPUS;
        if (descriptor.class->domain == DOMAIN_TASK)
            error = pmc__event_add_term(event, &descriptor, 0);
    }
    return error;
}

int pmc__event_select_cpu(struct event *event, int cpu)
{
    int error = 0;

    for (; !error && event; event = event->fallback)
        error = select_cpu(event, cpu);
    return error;
}
