#include "profile.h"

#include "common/tool.h"
#include "simulate/simulate.h"

#include <stdlib.h>
#include <string.h>

static const char default_events[] =
    "instructions,loads,stores,branches,branch-misses,l1d-misses,cache-misses";

struct line_context {
    struct report *report;
    const struct simulated_event *events[MAX_EVENTS];
    bool by_line;
};

void simulation_prepare(const struct options *options, struct report *report)
{
    char *list = tool_check_alloc(strdup(options->events ? options->events : default_events));
    char *rest = nullptr;

    report->simulated = true;
    for (char *name = strtok_r(list, ", \t", &rest); name;
         name = strtok_r(nullptr, ", \t", &rest)) {
        if (!simulate_find_event(name))
            exit(EXIT_FAILURE);
        report_add_event(report, name, "u", "count");
    }
    free(list);
    if (!report->event_count)
        tool_fail_usage("-e names no event");
}

static void add_line(const struct cachegrind_line *line, void *context)
{
    const struct line_context *line_context = context;
    struct row_key key = {.function = intern_string(line->function ? line->function : "[unknown]")};
    uint64_t values[MAX_EVENTS], any_bits = 0;

    if (line_context->by_line) {
        key.file = intern_string(line->file);
        key.line = line->number;
    }
    for (size_t i = 0; i < line_context->report->event_count; i++)
        any_bits |= values[i] = simulate_get_value(line_context->events[i], &line->counts);
    if (any_bits)
        report_add_counts(line_context->report, &key, 0, values);
}

int simulation_run(const struct options *options, struct launch *launch, struct report *report)
{
    struct line_context line_context = {.report = report, .by_line = options->split & SPLIT_LINE};
    struct simulation simulation;

    for (size_t i = 0; i < report->event_count; i++)
        line_context.events[i] = simulate_find_event(report->events[i].name);
    int status = simulate_run(&simulation, launch, options->command, add_line, &line_context);
    report->simulation_errors = simulation.errors;
    if (*simulation.note)
        report_add_note(report, "%s", simulation.note);
    return status;
}
