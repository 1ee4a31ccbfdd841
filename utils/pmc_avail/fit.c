/* pmc_avail --fit: whether a list of events can be counted together, and if not, in which runs. */
#include "pmc_avail/avail.h"

/* An assignment of the events of a set to runs of the program. */
struct schedule {
    const pmc_set *events;
    size_t run_count;                   /* 0 if an event does not fit even alone */
    size_t run_numbers[PMC_MAX_EVENTS]; /* for each event, starting at 1; 0 if unassigned */
};

/* Assigns as many unassigned events as fit in one set to a new run, and returns their number. */
static size_t add_run(struct schedule *schedule, const struct request *request)
{
    size_t event_count = 0;
    pmc_set *set;

    schedule->run_count++;
    tool_check(pmc_set_create(&set, &request->set));
    for (size_t i = 0; i < pmc_set_size(schedule->events); i++) {
        if (schedule->run_numbers[i] || pmc_set_add(set, pmc_set_event(schedule->events, i)->name))
            continue;
        schedule->run_numbers[i] = schedule->run_count;
        event_count++;
    }
    pmc_set_destroy(set);
    return event_count;
}

static void schedule_runs(struct schedule *schedule, const struct request *request)
{
    size_t remaining = pmc_set_size(schedule->events);

    for (size_t added; remaining > 0 && (added = add_run(schedule, request)) > 0;)
        remaining -= added;
    if (remaining > 0)
        schedule->run_count = 0;
}

static void print_runs(const struct schedule *schedule)
{
    if (schedule->run_count > 0)
        printf("\nThey can be counted exactly in %zu runs:\n", schedule->run_count);
    for (size_t run = 1; run <= schedule->run_count; run++) {
        for (size_t i = 0, printed_count = 0; i < pmc_set_size(schedule->events); i++)
            if (schedule->run_numbers[i] == run)
                printf("%s%s", printed_count++ ? "," : "  ",
                       pmc_set_event(schedule->events, i)->name);
        putchar('\n');
    }
}

static void print_text(const pmc_set *set, const char *reason, const struct schedule *schedule)
{
    if (reason) {
        print_field("Fits", "no: %s", reason);
        print_runs(schedule);
        return;
    }
    struct table *table = event_table_create();
    for (size_t i = 0; i < pmc_set_size(set); i++)
        event_table_add(table, pmc_set_event(set, i), "");
    print_field("Fits", "yes: these can be counted together, exactly");
    putchar('\n');
    table_print(table, stdout);
}

static void write_runs_json(struct json_writer *json, const struct schedule *schedule)
{
    pmc__json_begin_array(json, "runs");
    for (size_t run = 1; run <= schedule->run_count; run++) {
        pmc__json_begin_array(json, nullptr);
        for (size_t i = 0; i < pmc_set_size(schedule->events); i++)
            if (schedule->run_numbers[i] == run)
                pmc__json_put_string(json, nullptr, pmc_set_event(schedule->events, i)->name);
        pmc__json_end_array(json);
    }
    pmc__json_end_array(json);
}

static void print_json(const pmc_set *set, const char *reason, const struct schedule *schedule)
{
    struct json_writer json = begin_json_document(stdout);

    pmc__json_put_bool(&json, "fits", !reason);
    if (reason)
        pmc__json_put_string(&json, "reason", reason);
    if (schedule->events)
        write_runs_json(&json, schedule);
    pmc__json_begin_array(&json, "events");
    for (size_t i = 0; i < pmc_set_size(set); i++)
        write_event_json(&json, pmc_set_event(set, i), "", true);
    pmc__json_end_array(&json);
    end_json_document(&json);
}

int show_fit(const struct request *request, const char *list)
{
    struct schedule schedule = {};
    pmc_set *set;

    tool_check(pmc_set_create(&set, &request->set));
    int result = pmc_set_add(set, list);
    bool is_full = result == PMC_ENOFIT || result == PMC_EBUSY;
    if (!is_full && result != PMC_EUNAVAIL && result != PMC_EPERM)
        tool_check(result);
    char *reason = result < 0 ? tool_format("%s", pmc_last_error()) : nullptr;
    if (is_full) {
        /* A multiplexed set accepts all the events, which splits `list` into their names. */
        struct pmc_set_opts opts = request->set;

        opts.flags |= PMC_MULTIPLEX;
        pmc_set_destroy(set);
        tool_check(pmc_set_create(&set, &opts));
        schedule.events = pmc_set_add(set, list) == 0 ? set : nullptr;
        schedule_runs(&schedule, request);
    }
    (request->json ? print_json : print_text)(set, reason, &schedule);
    free(reason);
    pmc_set_destroy(set);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
