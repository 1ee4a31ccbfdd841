#include "event/helpers.h"

#include <stdio.h>

static void expect_row(const struct expectation *row)
{
    struct pmc_event_info *info;
    struct event *event;
    int result = pmc__event_resolve(&event, row->name);

    EXPECT(result == row->code, "%s gave %d, not %d: %s", row->name, result, row->code,
           pmc_last_error());
    pmc__event_free(event);
    if (result != 0) {
        EXPECT_ERROR_CONTAINS(row->text);
        return;
    }
    OK(pmc_event_describe(&info, row->name, nullptr));
    EXPECT(strcmp(info->encoding, row->text) == 0, "%s is \"%s\", not \"%s\"", row->name,
           info->encoding, row->text);
    pmc_event_info_destroy(info);
}

void expect_all(const struct expectation *rows, int count)
{
    for (int i = 0; i < count; i++)
        expect_row(&rows[i]);
}

void create_fake_pmu_files(const char *pmu, const char *files)
{
    char copy[2048];
    char path[256];
    char *rest;

    snprintf(copy, sizeof copy, "%s", files);
    for (char *pair = strtok_r(copy, " ", &rest); pair; pair = strtok_r(nullptr, " ", &rest)) {
        snprintf(path, sizeof path, "sys/bus/event_source/devices/%s/%s", pmu, strsep(&pair, "="));
        write_fake_file(path, pair);
    }
}

struct search {
    const char *name;
    int found;
    char text[256];
};

static int record_entry(const struct pmc_event_entry *entry, void *context)
{
    struct search *search = context;

    if (strcmp(entry->name, search->name) == 0) {
        search->found++;
        snprintf(search->text, sizeof search->text, "%s|%s", entry->unit, entry->aliases);
    }
    return 0;
}

const char *find_enumerated_entry(unsigned kinds, const char *name)
{
    static struct search search;

    search = (struct search){.name = name};
    OK(pmc_event_enumerate(kinds, record_entry, &search));
    EXPECT(search.found <= 1, "%s is listed %d times", name, search.found);
    return search.found ? search.text : "";
}

uint64_t count_work(const char *event, void (*work)(void))
{
    uint64_t count;
    pmc_set *set;

    OK(pmc_set_create(&set, nullptr));
    OK(pmc_set_add(set, event));
    /* The first round faults in the code. */
    for (int round = 0; round < 2; round++) {
        OK(pmc_set_start(set));
        work();
        OK(pmc_set_stop(set, &count, 1));
    }
    pmc_set_destroy(set);
    return count;
}
