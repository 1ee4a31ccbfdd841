/* Tracepoints, written SUBSYSTEM:NAME and looked up in tracefs. */
#include "perf_common/classes.h"
#include "perf_common/names/resolvers.h"
#include "util/suggestion.h"

#include <ctype.h>
#include <unistd.h>

#define DESCRIPTION "Hits of this tracepoint"
#define TRACEFS_EVENTS "/sys/kernel/tracing/events"
#define PERMISSION_HINT                                                                   \
    "this user may not read tracefs; run as root, or grant a group access with mount -o " \
    "remount,mode=750,gid=GID /sys/kernel/tracing"

static bool can_read(const char *directory)
{
    char path[PATH_MAX];

    return access(pmc__sysfs_format_path(path, "%s", directory), R_OK | X_OK) == 0;
}

static const char *find_events_directory(void)
{
    if (can_read(TRACEFS_EVENTS))
        return TRACEFS_EVENTS;
    return can_read(DEBUGFS_EVENTS) ? DEBUGFS_EVENTS : nullptr;
}

static int fail_no_tracefs(const char *name)
{
    if (!can_read(TRACEFS_EVENTS) && errno == EACCES)
        return pmc__fail(PMC_EPERM, "%s: " PERMISSION_HINT, name);
    return pmc__fail(
        PMC_EUNAVAIL,
        "%s: tracefs is not mounted; as root, run mount -t tracefs none /sys/kernel/tracing", name);
}

/* libpfm4's EVENT:MASK has the same syntax, but is written in upper case. */
static bool has_tracepoint_syntax(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon && colon[1] && !strchr(colon + 1, ':') && !strpbrk(name, "./=") &&
           (islower((unsigned char)name[0]) || isdigit((unsigned char)name[0]) || name[0] == '*');
}

int pmc__check_tracefs(const char *name)
{
    return has_tracepoint_syntax(name) && !find_events_directory() ? fail_no_tracefs(name) : 0;
}

static bool is_system_call(const char *name)
{
    return strncmp(name, "syscalls:", strlen("syscalls:")) == 0;
}

/* A uprobe has a line "p:SUBSYSTEM/NAME FILE:OFFSET" in uprobe_events. */
static bool is_uprobe(const char *directory, const char *name)
{
    char path[PATH_MAX];
    char requested[EVENT_NAME_SIZE + 2];
    char line[sizeof requested + PATH_MAX];
    int prefix_length = (int)strcspn(name, ":");
    FILE *probes = fopen(pmc__sysfs_format_path(path, "%s/../uprobe_events", directory), "re");
    bool found = false;

    if (!probes)
        return false;
    snprintf(requested, sizeof requested, ":%.*s/%s ", prefix_length, name,
             name + prefix_length + 1);
    while (!found && fgets(line, sizeof line, probes))
        found = strstr(line, requested) == line + 1;
    fclose(probes);
    return found;
}

/* A 64-bit MIPS kernel has one system call number for each ABI, and attaches the tracepoint to the
 * highest, which is that of n32. Only such a kernel has the 32_personality wrapper. */
static bool traces_only_one_abi(const char *directory)
{
    char path[PATH_MAX];

    return access(pmc__sysfs_format_path(path, "%s/syscalls/sys_enter_32_personality", directory),
                  F_OK) == 0;
}

int pmc__resolve_tracepoint(struct event *event, const char *name)
{
    struct counter_descriptor descriptor = {.class = PERF_TRACEPOINT, .type = PERF_TYPE_TRACEPOINT};
    int prefix_length = (int)strcspn(name, ":");
    const char *directory = has_tracepoint_syntax(name) ? find_events_directory() : nullptr;
    char id[32];

    if (!directory)
        return NO_MATCH;
    int error = pmc__sysfs_read(id, sizeof id, "%s/%.*s/%s/id", directory, prefix_length, name,
                                name + prefix_length + 1);
    if (error == -EACCES)
        return pmc__fail(PMC_EPERM, "%s: " PERMISSION_HINT, name);
    if (pmc__is_resource_error(error))
        return pmc__fail_errno(-error, name);
    if (!pmc__parse_uint64(id, &descriptor.config))
        return NO_MATCH;

    error = pmc__event_set_names(event, name, DESCRIPTION);
    if (error)
        return error;
    if (is_system_call(name) && traces_only_one_abi(directory))
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: a 64-bit MIPS kernel triggers most of these tracepoints only for n32 "
                         "programs, so it would count 0; raw_syscalls:sys_enter counts all calls",
                         event->name);
    descriptor.kernel_only = !is_system_call(name) && !is_uprobe(directory, name);
    return pmc__event_add_term(event, &descriptor, 1);
}

/* A subsystem also has control files, and most of ftrace's own events have no ID. */
static bool is_countable(const char *directory, const char *subsystem, const char *name)
{
    char path[PATH_MAX];

    return access(pmc__sysfs_format_path(path, "%s/%s/%s/id", directory, subsystem, name), F_OK) ==
               0 ||
           errno == EACCES;
}

static int enumerate_subsystem(const char *directory, const char *subsystem, pmc_event_fn *visit,
                               void *user)
{
    char name[EVENT_NAME_SIZE];
    struct directory tracepoints;
    int result = 0;

    pmc__directory_read(&tracepoints, "%s/%s", directory, subsystem);
    for (size_t i = 0; !result && i < tracepoints.count; i++) {
        const char *tracepoint = pmc__directory_get_name(&tracepoints, i);

        snprintf(name, sizeof name, "%s:%s", subsystem, tracepoint);
        if (is_countable(directory, subsystem, tracepoint))
            result = visit(
                &(struct pmc_event_entry){name, "", DESCRIPTION, "count", PMC_EVENTS_TRACEPOINTS},
                user);
    }
    pmc__directory_free(&tracepoints);
    return result;
}

int pmc__enumerate_tracepoints(pmc_event_fn *visit, void *user)
{
    const char *directory = find_events_directory();
    struct directory subsystems;

    if (!directory)
        return fail_no_tracefs("tracepoints");
    int result = pmc__directory_read(&subsystems, "%s", directory);
    if (result)
        return pmc__fail_errno(-result, directory);
    for (size_t i = 0; !result && i < subsystems.count; i++)
        result =
            enumerate_subsystem(directory, pmc__directory_get_name(&subsystems, i), visit, user);
    pmc__directory_free(&subsystems);
    return result;
}

static int suggest_entry(const struct pmc_event_entry *entry, void *suggestion)
{
    pmc__suggestion_add_name(suggestion, entry->name);
    return 0;
}

void pmc__suggest_tracepoints(struct suggestion *suggestion)
{
    const char *directory =
        has_tracepoint_syntax(suggestion->requested.name) ? find_events_directory() : nullptr;
    char requested[EVENT_NAME_SIZE];
    struct suggestion subsystem = {.requested.name = requested};
    struct directory subsystems;

    if (!directory)
        return;
    snprintf(requested, sizeof requested, "%.*s", (int)strcspn(suggestion->requested.name, ":"),
             suggestion->requested.name);
    pmc__directory_read(&subsystems, "%s", directory);
    for (size_t i = 0; i < subsystems.count; i++)
        pmc__suggestion_add_name(&subsystem, pmc__directory_get_name(&subsystems, i));
    pmc__directory_free(&subsystems);
    if (subsystem.best[0])
        enumerate_subsystem(directory, subsystem.best, suggest_entry, suggestion);
}
