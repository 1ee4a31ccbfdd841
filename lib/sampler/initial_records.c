#include "sampler/initial_records.h"

#include "sampler/record.h"
#include "util/error.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct builder {
    struct initial_record **tail;
    struct pmc_record defaults;
    bool out_of_memory;
};

static void append_record(struct builder *builder, struct pmc_record record, const char *string)
{
    size_t length = strcspn(string, "\n");
    struct initial_record *item = calloc(1, sizeof *item + length + 1);

    if (!item) {
        builder->out_of_memory = true;
        return;
    }
    memcpy(item->string, string, length);
    item->record = record;
    *(record.type == PMC_RECORD_NAME ? &item->record.name : &item->record.mapping.path) =
        item->string;
    *builder->tail = item;
    builder->tail = &item->next;
}

static void add_name(struct builder *builder, char *line)
{
    struct pmc_record record = builder->defaults;

    record.type = PMC_RECORD_NAME;
    append_record(builder, record, line);
}

/* Parses a line of /proc/PID/maps: "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". */
static void add_mapping(struct builder *builder, char *line)
{
    struct pmc_record record = builder->defaults;
    struct pmc_mapping *mapping = &record.mapping;

    record.type = PMC_RECORD_MAPPING;
    mapping->start = strtoull(line, &line, 16);
    mapping->size = strtoull(line + 1, &line, 16) - mapping->start;
    if (strlen(line) < sizeof " rwxp" || line[3] != 'x')
        return;
    mapping->offset = strtoull(line + sizeof " rwxp", &line, 16);
    mapping->inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
    line += strspn(line, " \n");
    append_record(builder, record, *line ? line : "//anon"); /* the name in the kernel's records */
}

static void for_each_line(struct builder *builder, pid_t id, const char *name,
                          void (*add)(struct builder *, char *))
{
    char path[64], *line = nullptr;
    size_t capacity = 0;

    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0)
        add(builder, line);
    free(line);
    fclose(file);
}

/* Reads the mappings of `tid`, because a main thread that has exited shows none. */
static void add_process(struct builder *builder, pid_t pid, pid_t tid)
{
    builder->defaults.pid = builder->defaults.tid = pid;
    for_each_line(builder, pid, "comm", add_name);
    for_each_line(builder, tid, "maps", add_mapping);
}

static void add_every_process(struct builder *builder)
{
    DIR *directory = opendir("/proc");

    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));) {
        pid_t pid = (pid_t)strtol(entry->d_name, nullptr, 10);

        if (pid > 0)
            add_process(builder, pid, pid);
    }
    closedir(directory);
}

static bool is_first_of_process(const struct stream *streams, size_t index)
{
    for (size_t i = index; i-- > 0;)
        if (streams[i].target.pid == streams[index].target.pid)
            return false;
    return true;
}

int pmc__initial_records_create(struct initial_record **list, const struct streams *streams)
{
    struct builder builder = {.tail = list, .defaults = {.cpu = -1, .size = RECORD_SIZE}};
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    builder.defaults.time = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    for (size_t i = 0; i < streams->count; i++) {
        const struct target *target = &streams->items[i].target;

        if (target->from_exec || !is_first_of_process(streams->items, i))
            continue;
        if (target->pid < 0)
            add_every_process(&builder);
        else if (target->pid == 0)
            add_process(&builder, getpid(), getpid());
        else
            add_process(&builder, target->pid, target->tid);
    }
    return builder.out_of_memory ? pmc__fail_memory() : 0;
}

void pmc__initial_records_free(struct initial_record *list)
{
    while (list) {
        struct initial_record *next = list->next;

        free(list);
        list = next;
    }
}
