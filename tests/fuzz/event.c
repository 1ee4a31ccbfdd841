#include "event/event.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define PMU "sys/bus/event_source/devices/"
#define TRACEFS "sys/kernel/tracing/"

/* A fake sysfs and tracefs in which every name syntax can resolve. */
static const char *const files[][2] = {
    {PMU "cpu/type", "4"},
    {PMU "cpu/format/event", "config:0-7,32-35"},
    {PMU "cpu/format/umask", "config:8-15"},
    {PMU "cpu/format/ldlat", "config1:0-15"},
    {PMU "cpu/events/slots", "event=0,umask=4"},
    {PMU "cpu/events/mem-loads", "event=0xcd,umask=?,ldlat=3"},
    {PMU "uncore_imc_0/type", "110"},
    {PMU "uncore_imc_0/cpumask", "0"},
    {PMU "uncore_imc_0/events/cas_count_read", "config=0x304"},
    {PMU "uncore_imc_0/events/cas_count_read.scale", "6.103515625e-5"},
    {PMU "uncore_imc_0/events/cas_count_read.unit", "MiB"},
    {TRACEFS "events/sched/sched_switch/id", "300"},
    {TRACEFS "events/probe/main/id", "301"},
    {TRACEFS "uprobe_events", "p:probe/main /bin/app:0x1040"},
};

static char root[] = "/tmp/pmc-fuzz-XXXXXX";

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
}

int LLVMFuzzerInitialize(int *, char ***)
{
    if (!mkdtemp(root) || atexit(remove_root) != 0)
        abort();
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        write_file(files[i][0], files[i][1]);
    setenv("PMC_SYSROOT", root, 1);
    setenv("PMC_CPU", "intel-6-7e", 1);
    setenv("LIBPFM_FORCE_PMU", "icl", 1);
    return 0;
}

static bool is_same_event(const struct event *a, const struct event *b)
{
    bool same = a->term_count == b->term_count && a->scale == b->scale && a->modes == b->modes &&
                strcmp(a->canonical, b->canonical) == 0 && strcmp(a->unit, b->unit) == 0 &&
                strcmp(a->description, b->description) == 0;

    for (size_t i = 0; same && i < a->term_count; i++) {
        const struct counter_descriptor *x = &a->terms[i].descriptor, *y = &b->terms[i].descriptor;

        same = a->terms[i].weight == b->terms[i].weight && x->type == y->type &&
               x->config == y->config && x->config1 == y->config1 && x->topdown == y->topdown;
    }
    return same;
}

/* A name either fails with a message, or resolves to terms, keeps its spelling, and resolves to the
 * same event a second time. */
static void check_resolution(const char *name)
{
    struct event *event, *second;

    if (pmc__event_resolve(&event, name) != 0) {
        if (event || !pmc_last_error()[0])
            abort();
        return;
    }
    if (event->term_count == 0 || strcmp(event->name, name) != 0 || !event->canonical[0] ||
        pmc__event_resolve(&second, name) != 0 || !is_same_event(event, second))
        abort();
    pmc__event_free(event);
    pmc__event_free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    struct event_list list;

    if (pmc__event_list_parse(&list, text) == 0) {
        for (size_t i = 0; i < list.count; i++)
            if (!list.items[i].text[0] ||
                (i > 0 && list.items[i].group_id < list.items[i - 1].group_id))
                abort();
        /* Resolving only the first and last names keeps the fuzzer fast. */
        check_resolution(list.items[0].text);
        if (list.count > 1)
            check_resolution(list.items[list.count - 1].text);
        pmc__event_list_free(&list);
    }
    free(text);
    return 0;
}
