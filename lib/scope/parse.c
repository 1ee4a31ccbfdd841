/* Parses a scope specification: "thread", "pid:7,9", "socket:0,cpu:12-15". */
#include "scope/detail.h"

#include "util/compiler.h"
#include "util/error.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCOPE_KEYWORDS                                                                 \
    "thread, process, commands, pid:N, tid:N, cpu:N, core:N, l3:N, numa:N, socket:N, " \
    "cgroup:PATH or system"

constexpr int MAX_SPEC_SIZE = 1 << 20;
constexpr int MAX_QUOTED_LENGTH = 60; /* of a specification in an error message */

struct range {
    int first, last;
    bool with_descendants;
};

struct keyword {
    const char *name;

    enum scope_kind kind;
    enum pmc_level level;
    bool takes_number, takes_path;
};

int pmc__scope_get_topology(const struct scope *scope, const struct topology **topology)
{
    *topology = scope->detail->topology;
    return *topology ? 0 : pmc__topology_get(topology);
}

/* Finds the process of a main thread, or of a thread of the caller, without the cost of /proc.
 * Signal 0 is not sent, and fails unless the thread is in that process. */
static bool try_get_ids(pid_t tid, struct thread *thread)
{
    *thread = (struct thread){.pid = tid, .tid = tid};
    if (tgkill(tid, tid, 0) == 0)
        return true;
    thread->pid = getpid();
    return tgkill(thread->pid, tid, 0) == 0;
}

static int add_task(struct scope *scope, pid_t id, bool with_descendants)
{
    struct thread thread;
    int error = scope->kind == SCOPE_TIDS && try_get_ids(id, &thread)
                    ? 0
                    : pmc__thread_read_ids(id, &thread);

    if (error)
        return error;
    thread.with_descendants = with_descendants;
    scope->is_inherited |= with_descendants;
    if (scope->kind == SCOPE_TIDS)
        return pmc__thread_list_append(&scope->detail->threads, thread);
    if (thread.pid != id)
        return pmc__fail(PMC_ETARGET, "%d is a thread of process %d; use tid:%d or pid:%d", id,
                         thread.pid, id, thread.pid);
    return pmc__thread_list_append(&scope->detail->processes, thread);
}

static int add_tasks(struct scope *scope, const struct keyword *keyword, struct range range)
{
    int error = 0;

    if (!keyword->takes_number)
        return scope->kind == SCOPE_PROCESSES ? add_task(scope, getpid(), false) : 0;
    for (long long id = range.first; !error && id <= range.last; id++)
        error = add_task(scope, (pid_t)id, range.with_descendants);
    return error;
}

/* A range may include offline CPUs, which are left out, but its first and last CPU must exist. */
static int add_cpus(struct scope *scope, const struct keyword *keyword, struct range range)
{
    const struct topology_level *cpus = &scope->detail->topology->levels[PMC_LEVEL_CPU];
    hwloc_bitmap_t present = hwloc_bitmap_alloc();
    size_t added_count = 0;

    if (!present)
        return pmc__fail_memory();
    pmc__read_cpu_list(present, CPUS_PRESENT);
    for (size_t i = 0; i < cpus->count; i++) {
        int cpu = cpus->entries[i].object.id;
        hwloc_bitmap_set(present, (unsigned)cpu);
        if (!keyword->takes_number || (cpu >= range.first && cpu <= range.last))
            added_count += hwloc_bitmap_set(scope->detail->cpus, (unsigned)cpu) == 0;
    }
    scope->detail->can_gain_cpus |=
        !keyword->takes_number || added_count <= (size_t)(range.last - range.first);

    int end = hwloc_bitmap_isset(present, (unsigned)range.first) ? range.last : range.first;
    int error = 0;
    if (keyword->takes_number && !hwloc_bitmap_isset(present, (unsigned)end)) {
        char list[256];
        hwloc_bitmap_list_snprintf(list, sizeof list, present);
        error = pmc__fail(PMC_ETARGET, "there is no cpu:%d; this machine has %s", end, list);
    } else if (added_count == 0) {
        error = pmc__fail(PMC_ETARGET, "cpu:%d is offline", range.first);
    }
    hwloc_bitmap_free(present);
    return error;
}

static int add_topology_objects(struct scope *scope, const struct keyword *keyword,
                                struct range range)
{
    const struct topology_level *level = &scope->detail->topology->levels[keyword->level];
    size_t added_count = 0;

    scope->detail->can_gain_cpus = true;
    if (level->count == 0)
        return pmc__fail(PMC_ETARGET, "this machine has no %s", keyword->name);
    int last = level->entries[level->count - 1].object.id;
    if (range.last > last)
        return pmc__fail(PMC_ETARGET, "there is no %s:%d; the last is %s:%d", keyword->name,
                         range.last, keyword->name, last);
    for (const struct topology_entry *entry = level->entries; entry < level->entries + level->count;
         entry++) {
        if (entry->object.id < range.first || entry->object.id > range.last)
            continue;
        if (hwloc_bitmap_or(scope->detail->cpus, scope->detail->cpus, entry->cpus) != 0)
            return pmc__fail_memory();
        added_count++;
    }
    return added_count
               ? 0
               : pmc__fail(PMC_ETARGET, "%s:%d has no online CPU", keyword->name, range.first);
}

static const struct keyword keywords[] = {
    {"thread", SCOPE_THREAD, PMC_LEVEL_THREAD, false},
    {"commands", SCOPE_COMMANDS, PMC_LEVEL_THREAD, false},
    {"process", SCOPE_PROCESSES, PMC_LEVEL_THREAD, false},
    {"pid", SCOPE_PROCESSES, PMC_LEVEL_THREAD, true},
    {"tid", SCOPE_TIDS, PMC_LEVEL_THREAD, true},
    {"system", SCOPE_CPUS, PMC_LEVEL_CPU, false},
    {"cpu", SCOPE_CPUS, PMC_LEVEL_CPU, true},
    {"core", SCOPE_CPUS, PMC_LEVEL_CORE, true},
    {"l3", SCOPE_CPUS, PMC_LEVEL_L3, true},
    {"numa", SCOPE_CPUS, PMC_LEVEL_NUMA, true},
    {"socket", SCOPE_CPUS, PMC_LEVEL_SOCKET, true},
    {"package", SCOPE_CPUS, PMC_LEVEL_SOCKET, true},
    {"cgroup", SCOPE_CPUS, PMC_LEVEL_CPU, .takes_path = true},
};

static const char *skip_space(const char *cursor)
{
    return cursor + strspn(cursor, " \t\r\n");
}

/* If the next character is `expected`, skips it and the surrounding white space. */
static bool accept_char(const char **cursor, char expected)
{
    const char *next = skip_space(*cursor);

    if (*next == expected)
        *cursor = skip_space(next + 1);
    return *next == expected;
}

static int parse_number(const char **cursor, int *number)
{
    char *end;

    if (!isdigit((unsigned char)**cursor))
        return **cursor ? pmc__fail(PMC_EINVAL, "expected a number at \"%.*s\"", MAX_QUOTED_LENGTH,
                                    *cursor)
                        : pmc__fail_static(PMC_EINVAL, "a number is missing at the end");
    long long value = strtoll(*cursor, &end, 10);
    if (value > INT_MAX)
        return pmc__fail(PMC_EINVAL, "the number at \"%.*s\" is too large", MAX_QUOTED_LENGTH,
                         *cursor);
    *number = (int)value;
    *cursor = end;
    return 0;
}

static int parse_range(const char **cursor, struct range *range)
{
    int error = parse_number(cursor, &range->first);

    range->last = range->first;
    if (!error && accept_char(cursor, '-'))
        error = parse_number(cursor, &range->last);
    if (!error && range->last < range->first)
        return pmc__fail(PMC_EINVAL,
                         "the range %d-%d is backwards: its first number exceeds its last",
                         range->first, range->last);
    return error;
}

static int parse_keyword(const char **cursor, const struct keyword **found)
{
    size_t length = strcspn(*cursor, ":, \t\r\n");

    for (const struct keyword *keyword = keywords; keyword < keywords + ARRAY_SIZE(keywords);
         keyword++) {
        if (strlen(keyword->name) != length || strncasecmp(keyword->name, *cursor, length) != 0)
            continue;
        *cursor += length;
        *found = keyword;
        if (accept_char(cursor, ':') == keyword->takes_number || keyword->takes_path)
            return 0;
        return keyword->takes_number ? pmc__fail(PMC_EINVAL, "%s needs a number, as in %s:1",
                                                 keyword->name, keyword->name)
                                     : pmc__fail(PMC_EINVAL, "%s takes no number", keyword->name);
    }
    return pmc__fail(PMC_EINVAL, "\"%.*s\" is not one of " SCOPE_KEYWORDS,
                     length < MAX_QUOTED_LENGTH ? (int)length : MAX_QUOTED_LENGTH, *cursor);
}

static int init_cpu_set(struct scope_detail *detail)
{
    if (detail->cpus)
        return 0;
    detail->cpus = hwloc_bitmap_alloc();
    return detail->cpus ? pmc__topology_get(&detail->topology) : pmc__fail_memory();
}

static int parse_cgroup(struct scope *scope, const char **cursor)
{
    const char *name = *cursor;
    size_t length = strcspn(name, ",");

    if (scope->cgroup)
        return pmc__fail_static(PMC_EINVAL, "a scope has at most one cgroup; use a set for each");
    *cursor += length;
    while (length > 0 && isspace((unsigned char)name[length - 1]))
        length--;
    return pmc__find_cgroup(&scope->cgroup, name, length);
}

/* A number with no keyword continues the previous item's keyword, as in "cpu:0,2". */
static int parse_item(struct scope *scope, const char **cursor, const struct keyword **keyword)
{
    const struct keyword *previous = *keyword;
    struct range range = {};
    int error = 0;

    if (!previous || !previous->takes_number || !isdigit((unsigned char)**cursor))
        error = parse_keyword(cursor, keyword);
    if (error)
        return error;
    if (previous && previous->kind != (*keyword)->kind)
        return pmc__fail(PMC_EINVAL,
                         "%s and %s cannot be combined in one scope; use a set for each",
                         previous->name, (*keyword)->name);
    scope->kind = (*keyword)->kind;
    if ((*keyword)->takes_path)
        return parse_cgroup(scope, cursor);
    if ((*keyword)->takes_number)
        error = parse_range(cursor, &range);
    range.with_descendants = scope->kind == SCOPE_TIDS && accept_char(cursor, '+');
    if (!error && scope->kind != SCOPE_CPUS)
        return add_tasks(scope, *keyword, range);
    if (!error)
        error = init_cpu_set(scope->detail);
    return error ? error
                 : ((*keyword)->level == PMC_LEVEL_CPU ? add_cpus : add_topology_objects)(
                       scope, *keyword, range);
}

static int add_all_cpus(struct scope *scope)
{
    int error = init_cpu_set(scope->detail);

    return error ? error : add_cpus(scope, &(struct keyword){}, (struct range){});
}

/* It uses every online CPU, because a thread's affinity and its cpuset can both change. */
static int bind_to_topology(struct scope *scope)
{
    scope->by_cpu = true;
    return add_all_cpus(scope);
}

int pmc__scope_bind_to_cpus(struct scope *scope)
{
    if (scope->by_cpu)
        return 0;
    hwloc_bitmap_t online = hwloc_bitmap_alloc();
    if (!online || pmc__read_cpu_list(online, CPUS_ONLINE) != 0) {
        hwloc_bitmap_free(online);
        return bind_to_topology(scope);
    }
    scope->detail->cpus = online;
    scope->by_cpu = true;
    return 0;
}

static int resolve_scope(struct scope *scope, bool by_cpu)
{
    bool has_new_threads;
    const struct keyword *keyword = nullptr;
    const char *cursor = scope->spec;
    int error;

    do
        error = parse_item(scope, &cursor, &keyword);
    while (!error && accept_char(&cursor, ',') && *cursor);
    if (!error && *(cursor = skip_space(cursor)))
        error = pmc__fail(PMC_EINVAL, "expected a comma at \"%.*s\"", MAX_QUOTED_LENGTH, cursor);
    if (!error && scope->cgroup && !scope->detail->cpus)
        error = add_all_cpus(scope);
    if (error)
        return pmc__fail(error, "scope \"%.*s\": %s", MAX_QUOTED_LENGTH, scope->spec,
                         pmc_last_error());
    pmc__thread_list_sort(&scope->detail->processes);
    pmc__thread_list_sort(&scope->detail->threads);
    if (scope->kind == SCOPE_CPUS)
        return scope->detail->can_gain_cpus ? pmc__scope_watch_online(scope->detail) : 0;
    scope->is_inherited |= scope->kind == SCOPE_PROCESSES || scope->kind == SCOPE_COMMANDS;
    if (by_cpu)
        error = bind_to_topology(scope);
    return error ? error : pmc__scope_refresh(scope, &has_new_threads);
}

int pmc__scope_parse(struct scope *scope, const char *spec, bool by_cpu)
{
    bool is_default = !spec && !by_cpu;

    *scope = (struct scope){.kind = SCOPE_THREAD};
    if (spec && strnlen(spec, MAX_SPEC_SIZE) == MAX_SPEC_SIZE)
        return pmc__fail(PMC_ELIMIT, "a scope specification must be shorter than %d bytes",
                         MAX_SPEC_SIZE);
    spec = spec ? skip_space(spec) : "thread";
    size_t spec_size = strlen(spec) + 1;
    scope->detail = malloc(sizeof *scope->detail + spec_size);
    if (!scope->detail)
        return pmc__fail_memory();
    *scope->detail = (struct scope_detail){};
    scope->spec = memcpy(scope->detail + 1, spec, spec_size);

    int error = is_default ? 0 : resolve_scope(scope, by_cpu);
    if (error)
        pmc__scope_free(scope);
    return error;
}

void pmc__scope_free(struct scope *scope)
{
    struct scope_detail *detail = scope->detail;

    /* The default scope has nothing else to free, and never calls hwloc. */
    if (detail && (scope->kind != SCOPE_THREAD || detail->cpus || detail->packages)) {
        hwloc_bitmap_free(detail->cpus);
        hwloc_bitmap_free(detail->packages);
        pmc__owned_file_close(&detail->online_file);
        free(scope->cgroup);
        free(detail->online_list);
        free(detail->processes.items);
        free(detail->threads.items);
    }
    free(detail);

    *scope = (struct scope){};
}
