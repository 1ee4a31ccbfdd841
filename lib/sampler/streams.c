#include "sampler/streams.h"

#include "perf_common/classes.h"
#include "perf_common/open.h"
#include "sampler/record.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

constexpr uint64_t FORMAT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
constexpr int MAX_EPOLL_EVENTS = 64;
/* Level 2 requests zero skid. Level 3 can replace the event, and confines it to one counter. */
constexpr unsigned MAX_PRECISION = 2;
constexpr uint64_t IBS_SOFTWARE_FILTER = 1; /* in config2 */
/* The streams of a thread are enabled and read one after another, so their times are skewed. */
constexpr double MIN_FULL_COVERAGE = 0.99;
constexpr double MAX_SKEW_NS = 1e6;

struct open_context {
    struct streams *streams;
    const struct event *event;
    const struct scope *scope;
    const struct pmc_sampler_opts *opts;
    size_t tracking_count; /* leading streams that report tasks but take no samples */
};

static const struct counter_descriptor dummy_event = {
    .class = PERF_SOFTWARE, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};

static void init_attr(struct perf_event_attr *attr, const struct counter_descriptor *descriptor,
                      const struct pmc_sampler_opts *opts, bool with_tasks)
{
    pmc__perf_init_attr(attr, descriptor);
    attr->disabled = 1;
    attr->freq = opts->frequency != 0;
    attr->sample_period = attr->freq ? opts->frequency : opts->period; /* also sample_freq */
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->read_format = FORMAT_TIMES;
    /* An idle CPU's timer still fires, but idle time is not CPU time. */
    attr->exclude_idle = descriptor->class == PERF_SOFTWARE;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = with_tasks;
    pmc__record_set_layout(attr, opts);
}

/* Opens the first stream of a term with the highest precision that the PMU accepts, and with
 * PERF_FORMAT_LOST if the kernel has it. `streams->attr` keeps the result for the other streams. */
static int open_with_best_features(const struct open_context *context,
                                   const struct counter_descriptor *descriptor,
                                   const struct target *target)
{
    struct streams *streams = context->streams;
    struct perf_event_attr *attr = &streams->attr;
    bool is_core = descriptor->class == PERF_CORE;
    /* A PMU records a data address only in a precise sample. Without that need, precision does not
     * justify a fallback to other privilege modes. */
    bool keeps_modes = !(context->opts->flags & PMC_SAMPLE_DATA_ADDRESS);
    uint64_t config2 = attr->config2;
    char path[PATH_MAX];
    /* AMD forwards a precise event to IBS, which filters by privilege mode only in software. */
    bool has_ibs_filter =
        is_core &&
        access(pmc__sysfs_format_path(path, "/sys/bus/event_source/devices/ibs_op/format/swfilt"),
               F_OK) == 0;

    for (unsigned precision = is_core ? MAX_PRECISION : 0;; precision--) {
        unsigned modes = precision && keeps_modes && streams->modes == MODE_DEFAULT
                             ? descriptor->class->default_modes
                             : streams->modes;
        int fd = -1;

        attr->precise_ip = precision & 3;
        attr->config2 = config2 | (precision && has_ibs_filter ? IBS_SOFTWARE_FILTER : 0);
        for (int attempt = 0; attempt < 2 && fd < 0; attempt++) {
            attr->read_format = FORMAT_TIMES | (attempt == 0 ? FORMAT_LOST : 0);
            fd = pmc__perf_open(attr, descriptor, context->event->name, target, -1, &modes);
        }
        if (fd >= 0)
            streams->modes = modes;
        if (fd >= 0 || fd == PMC_ETARGET || precision == 0)
            return fd;
    }
}

/* Returns the number of terms before `end` that have `core_type`. */
static unsigned count_terms(const struct event *event, const char *core_type, size_t end)
{
    unsigned count = 0;

    for (size_t i = 0; i < end; i++)
        count += event->terms[i].descriptor.core_type == core_type;
    return count;
}

static int open_stream(const struct open_context *context,
                       const struct counter_descriptor *descriptor, const struct target *target,
                       bool is_first)
{
    struct streams *streams = context->streams;
    const struct event *event = context->event;
    /* A clock's count ignores the privilege modes, but its samples are filtered by them like those
     * of any software event. */
    const struct counter_descriptor *mode_descriptor =
        is_clock_event(descriptor) ? &dummy_event : descriptor;

    streams->attr.inherit = target->inherit;
    streams->attr.enable_on_exec = target->from_exec;
    int fd = is_first ? open_with_best_features(context, mode_descriptor, target)
                      : pmc__perf_open(&streams->attr, mode_descriptor, event->name, target, -1,
                                       &streams->modes);
    if (fd == PMC_EUNAVAIL && descriptor->class == PERF_OTHER)
        return pmc__fail(fd,
                         "%s cannot be sampled: its PMU raises no interrupts, or lacks the event",
                         event->name);
    perf_handle handle = pmc__perf_handle_create(fd, event->name);
    if (handle < 0)
        return (int)handle;
    struct stream *stream = &streams->items[streams->count++];
    *stream = (struct stream){.handle = handle, .target = *target};
    if (descriptor == &dummy_event)
        return 0;
    stream->term_count = count_terms(event, descriptor->core_type, event->term_count);
    streams->precision = MIN(streams->precision, (unsigned)streams->attr.precise_ip);
    streams->is_hardware |= descriptor->class->is_hardware;
    return 0;
}

static int open_term(const struct open_context *context,
                     const struct counter_descriptor *descriptor, bool with_tasks)
{
    struct streams *streams = context->streams;
    struct target *targets;
    size_t count, first_index = streams->count;
    int error =
        pmc__scope_list_targets(context->scope, DOMAIN_TASK, descriptor->cpus, &targets, &count);

    if (error)
        return error;
    init_attr(&streams->attr, descriptor, context->opts, with_tasks);
    struct stream *items = reallocarray(streams->items, first_index + count + 1, sizeof *items);
    if (items)
        streams->items = items;
    else
        error = pmc__fail_memory();
    for (size_t i = 0; i < count && !error; i++) {
        error = open_stream(context, descriptor, &targets[i], streams->count == first_index);
        if (error == PMC_ETARGET && context->scope->kind == SCOPE_PROCESSES)
            error = 0; /* the thread has exited since it was listed */
    }
    free(targets);
    return error;
}

/* A process may map its code on one CPU and run it on another, so a CPU scope needs the task
 * records of every CPU. */
static int open_tracking_streams(struct open_context context)
{
    struct scope system;
    int error = pmc__scope_parse(&system, "system", false);

    context.scope = &system;
    context.opts = &(struct pmc_sampler_opts){.period = INT64_MAX};
    context.streams->modes = MODE_USER;
    if (!error)
        error = open_term(&context, &dummy_event, true);
    pmc__scope_free(&system);
    return error;
}

static int open_all_streams(void *argument)
{
    struct open_context *context = argument;
    const struct event *event = context->event;
    bool with_tasks = context->opts->flags & PMC_SAMPLE_TASKS;
    bool is_cpu_scope = context->scope->kind == SCOPE_CPUS;
    int error = with_tasks && is_cpu_scope ? open_tracking_streams(*context) : 0;

    context->tracking_count = context->streams->count;
    context->streams->modes = event->modes;
    context->streams->precision = MAX_PRECISION;
    for (size_t i = 0; i < event->term_count && !error; i++) {
        const struct counter_descriptor *descriptor = &event->terms[i].descriptor;
        /* Only the first term of each core type reports tasks, so that no record is duplicated. */
        bool is_first_term = count_terms(event, descriptor->core_type, i) == 0;

        error = open_term(context, descriptor, with_tasks && !is_cpu_scope && is_first_term);
    }
    return error;
}

/* If a child inherits every event of a context, the kernel may swap the two contexts. The child's
 * exec would then consume enable_on_exec, and later commands would not be sampled. A disabled event
 * that is not inherited prevents the swap. Up to Linux 6.1 it must be of the same kind. */
static int open_guard(struct streams *streams, const struct event *event)
{
    const struct counter_descriptor *descriptor =
        streams->is_hardware ? &event->terms->descriptor : &dummy_event;
    struct perf_event_attr attr;
    unsigned modes = streams->is_hardware ? streams->modes : MODE_USER;

    pmc__perf_init_attr(&attr, descriptor);
    attr.disabled = 1;
    perf_handle guard = pmc__perf_handle_create(
        pmc__perf_open(&attr, descriptor, event->name, &(struct target){.cpu = -1}, -1, &modes),
        event->name);
    if (guard < 0)
        return (int)guard;
    streams->guard = guard;
    return 0;
}

static int compare_streams(const void *first, const void *second)
{
    const struct target *a = &((const struct stream *)first)->target;
    const struct target *b = &((const struct stream *)second)->target;

    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->cpu, b->cpu);
}

static void close_all_streams(void *context)
{
    pmc__streams_close(((struct open_context *)context)->streams, false);
}

/* Streams share a ring if they are bound to the same CPU, or are unbound and on the same thread.
 * The first such stream owns the ring. */
static struct ring *find_or_add_ring(struct rings *rings, const struct stream *stream)
{
    int key = stream->target.cpu >= 0 ? stream->target.cpu : -1 - stream->target.tid;

    for (size_t i = 0; i < rings->count; i++)
        if (rings->items[i].key == key)
            return &rings->items[i];
    rings->items[rings->count] = (struct ring){.fd = get_new_handle_fd(stream->handle), .key = key};
    return &rings->items[rings->count++];
}

static int create_rings(struct streams *streams, size_t ring_bytes)
{
    streams->ring_bytes = ring_bytes;
    streams->rings.items = calloc(streams->count, sizeof *streams->rings.items);
    if (!streams->rings.items)
        return pmc__fail_memory();
    for (size_t i = 0; i < streams->count; i++)
        find_or_add_ring(&streams->rings, &streams->items[i]);

    int error = pmc__rings_map(&streams->rings, &streams->ring_bytes);
    for (size_t i = 0; i < streams->count && !error; i++) {
        int fd = get_new_handle_fd(streams->items[i].handle);
        int owner_fd = find_or_add_ring(&streams->rings, &streams->items[i])->fd;

        if (owner_fd != fd && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner_fd) != 0)
            error = pmc__fail_errno(errno, "pmc_sampler_start: PERF_EVENT_IOC_SET_OUTPUT");
    }
    return error;
}

static int create_poller(struct streams *streams)
{
    bool ok = pmc__poller_open(&streams->poller);

    for (size_t i = 0; i < streams->count && ok; i++)
        ok = epoll_ctl(streams->poller.fd, EPOLL_CTL_ADD,
                       get_new_handle_fd(streams->items[i].handle),
                       &(struct epoll_event){.events = EPOLLIN, .data.u64 = i}) == 0;
    return ok ? 0 : pmc__fail_errno(errno, "pmc_sampler_start: epoll");
}

int pmc__streams_open(struct streams *streams, const struct event *event, struct scope *scope,
                      const struct pmc_sampler_opts *opts)
{
    static const struct attach_callbacks callbacks = {open_all_streams, nullptr, close_all_streams};
    struct open_context context = {streams, event, scope, opts, 0};
    int error = pmc__scope_attach(scope, &callbacks, &context);

    if (!error && streams->count == context.tracking_count)
        error = pmc__fail(PMC_ETARGET, "scope \"%s\" has no thread or CPU on which to sample %s",
                          scope->spec, event->name);
    if (!error && scope->kind == SCOPE_COMMANDS)
        error = open_guard(streams, event);
    if (!error) {
        qsort(streams->items, streams->count, sizeof *streams->items, compare_streams);
        error = create_rings(streams, opts->ring_bytes);
    }
    if (!error)
        error = create_poller(streams);
    if (error)
        pmc__streams_close(streams, false);
    return error;
}

void pmc__streams_close(struct streams *streams, bool forked)
{
    pmc__poller_close(&streams->poller);
    if (streams->guard)
        pmc__perf_handle_close(streams->guard);
    pmc__rings_free(&streams->rings, forked);
    for (size_t i = 0; i < streams->count; i++)
        pmc__perf_handle_close(streams->items[i].handle);
    free(streams->items);
    *streams = (struct streams){};
}

/* Returns -1 if the program has closed the descriptor. */
static int get_stream_fd(struct streams *streams, size_t index)
{
    int fd = pmc__perf_handle_get_fd(streams->items[index].handle);

    streams->has_closed_fd |= fd < 0;
    return fd;
}

int pmc__streams_enable(struct streams *streams, bool enable)
{
    for (size_t i = 0; i < streams->count; i++) {
        if (enable && streams->items[i].target.from_exec)
            continue;
        int fd = enable ? get_new_handle_fd(streams->items[i].handle) : get_stream_fd(streams, i);
        if (fd >= 0 && ioctl(fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) != 0)
            return pmc__fail_errno(errno,
                                   enable ? "enabling the sampler" : "disabling the sampler");
    }
    return 0;
}

/* A stream that has hung up would keep the epoll descriptor readable permanently. */
bool pmc__streams_poll_live(struct streams *streams)
{
    struct epoll_event ready[MAX_EPOLL_EVENTS];
    int epoll_fd = pmc__poller_get_fd(&streams->poller);
    int count = epoll_fd < 0 ? 0 : epoll_wait(epoll_fd, ready, MAX_EPOLL_EVENTS, 0);

    streams->has_closed_fd |= epoll_fd < 0;
    for (int i = 0; i < count; i++) {
        size_t index = (size_t)ready[i].data.u64;

        if (ready[i].events & EPOLLHUP)
            streams->items[index].has_hung_up =
                epoll_ctl(epoll_fd, EPOLL_CTL_DEL, get_stream_fd(streams, index), nullptr) == 0;
    }
    while (streams->first_live_index < streams->count &&
           streams->items[streams->first_live_index].has_hung_up)
        streams->first_live_index++;
    /* A stream that the program has closed may never hang up. */
    return streams->first_live_index < streams->count &&
           get_stream_fd(streams, streams->first_live_index) >= 0 && !streams->has_closed_fd;
}

/* Each stream of a thread is enabled whenever the thread runs, but is running only on its own CPU
 * or core type. Without multiplexing, their running times therefore add up to the time enabled. */
static double compute_coverage(const struct streams *streams)
{
    const struct target *previous = nullptr;
    double running_ns = 0, enabled_ns = 0;
    uint64_t min_enabled_ns = 0; /* of the current thread or CPU */

    for (const struct stream *stream = streams->items; stream < streams->items + streams->count;
         stream++) {
        const struct target *target = &stream->target;

        if (!stream->term_count)
            continue;
        if (!previous || target->tid != previous->tid ||
            (target->tid < 0 && target->cpu != previous->cpu)) {
            enabled_ns += (double)min_enabled_ns;
            min_enabled_ns = UINT64_MAX;
        }
        min_enabled_ns = MIN(min_enabled_ns, stream->counts.enabled_ns);
        running_ns += (double)stream->counts.running_ns / stream->term_count;
        previous = target;
    }
    enabled_ns += (double)min_enabled_ns;
    bool is_within_skew = running_ns >= MIN_FULL_COVERAGE * enabled_ns ||
                          (running_ns > 0 && running_ns + MAX_SKEW_NS >= enabled_ns);
    return is_within_skew ? 1 : running_ns / enabled_ns;
}

struct stream_totals pmc__streams_read_totals(struct streams *streams)
{
    struct stream_totals sum = {};

    for (size_t i = 0; i < streams->count; i++) {
        struct stream_counts counts = {};
        int fd = get_stream_fd(streams, i);

        if (fd >= 0 && read(fd, &counts, sizeof counts) > 0)
            streams->items[i].counts = counts;
        sum.events += streams->items[i].counts.events;
        sum.lost += streams->items[i].counts.lost;
    }
    sum.coverage = streams->is_hardware && !streams->has_closed_fd ? compute_coverage(streams) : 1;
    return sum;
}
