/* perf's duration_time, user_time and system_time. */
#include "clock/clock.h"
#include "component/plain.h"
#include "os/task_files.h"
#include "os/usage.h"

#include <sys/resource.h>
#include <unistd.h>

enum time_field : unsigned { TIME_USER, TIME_SYSTEM, TIME_ELAPSED };

/* The indices in /proc/PID/stat, counted from the parenthesis after the name. Each is followed by
 * the system time. */
enum : unsigned { STAT_USER_TIME = 12, STAT_CHILDREN_USER_TIME = 14, STAT_SIZE = 512 };

struct time_handle {
    struct task_files files;
    pid_t tid; /* of a "thread" scope */
    uint64_t ns_per_tick;
};

static int open_counter(void *handle, struct counter *counter)
{
    struct time_handle *time = handle;

    counter->aggregate_only = counter->target_count > 1;
    time->tid = gettid();
    time->ns_per_tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return get_plain_event(counter)->field == TIME_ELAPSED
               ? 0
               : pmc__task_files_open(&time->files, counter, "stat", true);
}

static uint64_t get_usage_ns(int who, enum time_field field)
{
    struct rusage usage = {};

    getrusage(who, &usage);
    return timeval_to_ns(field == TIME_USER ? usage.ru_utime : usage.ru_stime);
}

/* For another thread or process, in clock ticks. */
static bool add_stat_ticks(uint64_t *sum, const struct cached_file *file, enum time_field field,
                           bool with_children)
{
    char stat[STAT_SIZE];
    uint64_t ticks, children_ticks = 0;

    pmc__cached_file_read(file, stat, sizeof stat);
    const char *fields = strrchr(stat, ')');
    if (!pmc__parse_field(fields, STAT_USER_TIME + field, &ticks) ||
        (with_children &&
         !pmc__parse_field(fields, STAT_CHILDREN_USER_TIME + field, &children_ticks)))
        return false;
    *sum += ticks + children_ticks;
    return true;
}

static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *, struct plain_pass *pass)
{
    const struct time_handle *time = handle;
    enum time_field field = get_plain_event(counter)->field;
    bool with_children = counter->scope == SCOPE_PROCESSES || counter->scope == SCOPE_COMMANDS;
    uint64_t ns = 0, ticks = 0, flags = 0;

    if (field == TIME_ELAPSED)
        return make_plain_count(pass, pass->now_ns, 0);
    if (counter->scope == SCOPE_THREAD && time->tid == gettid())
        return make_plain_count(pass, get_usage_ns(RUSAGE_THREAD, field), 0);
    for (size_t i = 0; i < time->files.count; i++) {
        if (with_children && time->files.items[i].pid == 0) {
            flags |= pmc__usage_misses_children() ? COUNT_INCOMPLETE : 0;
            ns += get_usage_ns(RUSAGE_CHILDREN, field) +
                  (counter->scope == SCOPE_PROCESSES ? get_usage_ns(RUSAGE_SELF, field) : 0);
        } else if (!add_stat_ticks(&ticks, &time->files.items[i].file, field, with_children)) {
            flags |= COUNT_LOST;
        }
    }
    return make_plain_count(pass, ns + ticks * time->ns_per_tick, flags);
}

static void close_counter(void *handle, bool)
{
    pmc__task_files_close(&((struct time_handle *)handle)->files);
}

static const struct plain_ops ops = {sizeof(struct time_handle), open_counter, read_counter,
                                     close_counter};
static const struct counter_class time_class = PLAIN_CLASS(ops);

static const struct plain_event events[] = {
    {"duration_time", "Elapsed time", "ns", &time_class, "CLOCK_MONOTONIC_RAW", TIME_ELAPSED},
    {"user_time", "CPU time in user mode", "ns", &time_class, "ru_utime", TIME_USER},
    {"system_time", "CPU time in kernel mode", "ns", &time_class, "ru_stime", TIME_SYSTEM},
    {},
};

static const struct plain_names names = {events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names);
DEFINE_PLAIN_COMPONENT(pmc__times_component, ops, .name = "os", .event_source = &event_source);
