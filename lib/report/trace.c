#include "report/trace.h"

#include "count/count.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_with_reason(struct trace *trace, const char *reason)
{
    snprintf(trace->error, sizeof trace->error, "%s", reason);
    return false;
}

static uint64_t get_trace_integer(const struct process *process, const char *key)
{
    return (uint64_t)get_json_integer(json_object_get(process->metadata, "trace"), key);
}

/* Returns what to add to the process's CLOCK_MONOTONIC. */
static uint64_t get_clock_offset(const struct report *report, const struct process *process)
{
    const json_t *offset = json_object_get(process->metadata, "clock_offset_ns");

    for (size_t i = 0; offset && i < report->process_count; i++)
        if (report->processes[i].rank == 0 && has_trace(&report->processes[i]))
            return (uint64_t)json_integer_value(offset) +
                   get_trace_integer(&report->processes[i], "realtime_offset_ns");
    return get_trace_integer(process, "realtime_offset_ns");
}

uint64_t pmc__trace_get_start_ns(const struct report *report, const struct process *process)
{
    return get_trace_integer(process, "start_ns") + get_clock_offset(report, process);
}

/* A malformed file can hold any number of ticks, so the result is clamped to about 36 years. */
static int64_t convert_ticks(const struct trace *trace, uint64_t ticks)
{
    double ns = (double)(int64_t)ticks * trace->ns_per_tick;

    return (int64_t)(ns > 0x1p60 ? 0x1p60 : ns < -0x1p60 ? -0x1p60 : ns);
}

/* Returns "" on failure. */
static const char *read_string(struct trace_cursor *cursor)
{
    uint64_t word_count = read_trace_number(cursor);
    const char *string = (const char *)cursor->next;

    cursor->failed |= word_count == 0 || word_count > (uint64_t)(cursor->end - cursor->next) ||
                      string[word_count * sizeof(trace_word) - 1] != '\0';
    if (cursor->failed)
        return "";
    cursor->next += word_count;
    return string;
}

/* Reads the length of a list. Each of its items has at least two words. */
static size_t read_item_count(struct trace_cursor *cursor)
{
    uint64_t count = read_trace_number(cursor);

    cursor->failed |= count > (uint64_t)(cursor->end - cursor->next) / 2;
    return cursor->failed ? 0 : (size_t)count;
}

static void read_times(struct trace *trace, const struct report *report,
                       struct trace_cursor *cursor)
{
    uint64_t offset_ns = get_clock_offset(report, trace->process);

    trace->start_ticks = read_trace_number(cursor);
    trace->start_ns = read_trace_number(cursor) + offset_ns;
    uint64_t elapsed_ticks = read_trace_number(cursor) - trace->start_ticks;
    uint64_t elapsed_ns = saturating_sub(read_trace_number(cursor) + offset_ns, trace->start_ns);
    trace->end_ns = trace->start_ns + elapsed_ns;
    trace->ns_per_tick = elapsed_ticks ? (double)elapsed_ns / (double)elapsed_ticks : 0;
    trace->dropped_calls = read_trace_number(cursor);
    uint64_t min_ticks = read_trace_number(cursor);
    trace->min_call_ns = min_ticks ? (uint64_t)convert_ticks(trace, min_ticks % INT64_MAX) + 1 : 0;
}

/* These return false if out of memory. */
static bool read_events(struct trace *trace, const struct report *report,
                        struct trace_cursor *cursor)
{
    size_t count = read_item_count(cursor);

    cursor->failed |= count > REPORT_MAX_COLUMNS;
    trace->event_count = cursor->failed ? 0 : count;
    trace->events = calloc(trace->event_count + 1, sizeof *trace->events);
    for (size_t i = 0; trace->events && i < trace->event_count; i++) {
        const char *name = read_string(cursor);
        trace->events[i] = (struct trace_event){
            name, pmc__report_is_gauge(report, pmc__report_find_name(report->events, name))};
    }
    return trace->events != nullptr;
}

static bool read_regions(struct trace *trace, const struct report *report,
                         struct trace_cursor *cursor)
{
    trace->region_count = 1 + read_item_count(cursor);
    trace->regions = calloc(trace->region_count, sizeof *trace->regions);
    for (size_t i = 1; trace->regions && !cursor->failed && i < trace->region_count; i++) {
        uint64_t parent = read_trace_number(cursor);
        struct trace_region *region = &trace->regions[i];
        region->name = read_string(cursor);
        cursor->failed |= parent >= i;
        if (cursor->failed || (parent && !trace->regions[parent].report_index))
            continue;
        long index =
            pmc__report_lookup_region(report, trace->regions[parent].report_index, region->name);
        region->report_index = index > 0 ? (uint32_t)index : 0;
    }
    return trace->regions != nullptr;
}

static bool is_valid_block(const struct trace *trace, struct trace_block block)
{
    struct trace_record record;

    for (uint64_t i = 0; i < block.value_count; i++)
        if (read_trace_number(&block.events) >= trace->event_count)
            return false;
    while (read_trace_record(&block, &record))
        if (record.tag >> TRACE_FLAG_BITS >= trace->region_count)
            return false;
    return !block.calls.failed && block.tid <= INT32_MAX;
}

static int compare_blocks(const void *a, const void *b)
{
    const struct trace_block *first = a, *second = b;

    return COMPARE(first->tid, second->tid) ?: COMPARE(first->calls.next, second->calls.next);
}

static bool index_blocks(struct trace *trace, struct trace_cursor blocks)
{
    if (!(trace->blocks = calloc(trace->block_count + 1, sizeof *trace->blocks)))
        return fail_with_reason(trace, "out of memory");
    for (size_t i = 0; i < trace->block_count; i++)
        if (!read_trace_block(&blocks, &trace->blocks[i]) ||
            !is_valid_block(trace, trace->blocks[i]))
            return fail_with_reason(trace, "a block of calls is malformed");
    qsort(trace->blocks, trace->block_count, sizeof *trace->blocks, compare_blocks);
    return true;
}

bool pmc__trace_parse(struct trace *trace, const struct report *report,
                      const struct process *process, trace_word *words, size_t size)
{
    *trace = (struct trace){.process = process, .words = words, .tid = -1};
    if (size < TRACE_MAGIC_SIZE || memcmp(words, TRACE_MAGIC, TRACE_MAGIC_SIZE) != 0)
        return fail_with_reason(trace, "it is not a pmcapi trace");

    struct trace_cursor cursor = {words + TRACE_MAGIC_SIZE / sizeof *words,
                                  words + size / sizeof *words};
    if (read_trace_number(&cursor) > TRACE_VERSION)
        return fail_with_reason(trace, "its format version is newer than this program");
    struct trace_cursor blocks = cursor;
    for (struct trace_block block; read_trace_block(&cursor, &block);)
        trace->block_count++;
    const char *id = read_string(&cursor);
    read_times(trace, report, &cursor);
    if (!read_events(trace, report, &cursor) || !read_regions(trace, report, &cursor))
        return fail_with_reason(trace, "out of memory");
    if (cursor.failed)
        return fail_with_reason(trace, "it is truncated or malformed");
    if (strcmp(id, get_json_string(process->metadata, "id")) != 0)
        return fail_with_reason(trace, "it belongs to another run");
    return index_blocks(trace, blocks);
}

/* Returns the contents of the regular file `fd`, or null with errno set. */
static trace_word *read_contents(int fd, size_t *size)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return nullptr;
    if (!S_ISREG(status.st_mode) || (uint64_t)status.st_size > TRACE_MAX_FILE_SIZE) {
        errno = S_ISREG(status.st_mode) ? EFBIG : EINVAL;
        return nullptr;
    }
    char *bytes = malloc((size_t)status.st_size + 1);
    ssize_t length = 0;
    for (*size = 0;
         bytes && (length = read(fd, bytes + *size, (size_t)status.st_size - *size)) > 0;)
        *size += (size_t)length;
    if (length >= 0)
        return (void *)bytes;
    free(bytes);
    return nullptr;
}

struct search {
    struct trace *trace;
    const struct report *report;
    const struct process *process;
    char error[sizeof((struct trace *)nullptr)->error]; /* about the first file that exists */
};

static bool try_file(struct search *search, const char *path)
{
    struct stat status;
    size_t size = 0;

    /* The report names the path, and opening a device can have an effect. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    trace_word *words = fd >= 0 ? read_contents(fd, &size) : nullptr;
    const char *reason = words ? search->trace->error : strerror(errno);
    if (fd >= 0)
        close(fd);
    if (words && pmc__trace_parse(search->trace, search->report, search->process, words, size))
        return true;
    if (!*search->error)
        snprintf(search->error, sizeof search->error, "cannot read %.4000s: %.100s", path, reason);
    pmc__trace_free(search->trace);
    return false;
}

/* A process adds its ID to the name if another process has written that file meanwhile. */
static bool try_directory(struct search *search, const char *directory, size_t length,
                          const char *name)
{
    const char *extension = strrchr(name, '.') ?: "";
    char path[PATH_MAX];

    return (snprintf(path, sizeof path, "%.*s%s", (int)length, directory, name) < PATH_MAX &&
            try_file(search, path)) ||
           (snprintf(path, sizeof path, "%.*s%.*s.%lld%s", (int)length, directory,
                     (int)(strlen(name) - strlen(extension)), name, (long long)search->process->pid,
                     extension) < PATH_MAX &&
            try_file(search, path));
}

static size_t get_directory_length(const char *path)
{
    return (size_t)(basename(path) - path);
}

bool pmc__trace_load(struct trace *trace, const struct report *report,
                     const struct process *process, char *const *paths, size_t path_count)
{
    const char *original = get_json_string(json_object_get(process->metadata, "trace"), "path");
    const char *name = basename(original);
    struct search search = {trace, report, process};
    char directory[PATH_MAX];
    struct stat status;

    *trace = (struct trace){};
    if (try_directory(&search, original, get_directory_length(original), name))
        return true;
    for (size_t i = 0; i < path_count; i++) {
        bool is_directory = stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode);
        snprintf(directory, sizeof directory, "%s%s", paths[i], is_directory ? "/" : "");
        if (try_directory(&search, directory, get_directory_length(directory), name))
            return true;
    }
    if (*search.error)
        return fail_with_reason(trace, search.error);
    snprintf(
        trace->error, sizeof trace->error,
        "cannot find the trace %.255s; it is written when the process ends, and belongs beside "
        "the report",
        name);
    return false;
}

static json_int_t find_thread_number(const struct process *process, json_int_t tid)
{
    for (size_t i = 0; i < process->thread_count; i++)
        if (process->threads[i].tid == tid && !process->threads[i].joined)
            return process->threads[i].number;
    return -1;
}

static void read_values(struct trace *trace, const struct trace_block *block,
                        struct trace_record *record)
{
    struct trace_cursor events = block->events;

    for (size_t i = 0; i < block->value_count; i++)
        trace->values[i] = (struct trace_value){(size_t)read_trace_number(&events),
                                                read_trace_number(&record->values), PMC_EXACT};
    for (size_t i = 0; record->tag & TRACE_HAS_STATUSES && i < block->value_count; i++) {
        uint64_t status = read_trace_number(&record->values);
        trace->values[i].status =
            status < PMC_NOT_COUNTED ? (enum pmc_status)status : PMC_NOT_COUNTED;
    }
}

bool pmc__trace_read_call(struct trace *trace, struct trace_call *call)
{
    struct trace_record record = {};

    /* The region of a call is 0 if its process had no memory for the name. */
    while (record.tag >> TRACE_FLAG_BITS == 0) {
        if (trace->block_index == trace->block_count)
            return false;
        if (!read_trace_record(&trace->blocks[trace->block_index], &record))
            trace->block_index++;
    }
    const struct trace_block *block = &trace->blocks[trace->block_index];
    const struct trace_region *region = &trace->regions[record.tag >> TRACE_FLAG_BITS];
    uint64_t end_ticks = record.end_ticks - trace->start_ticks;
    int64_t end_ns = convert_ticks(trace, end_ticks);
    int64_t begin_ns = convert_ticks(trace, end_ticks - record.duration_ticks);

    if (trace->tid != (json_int_t)block->tid)
        trace->thread = find_thread_number(trace->process, trace->tid = (json_int_t)block->tid);
    read_values(trace, block, &record);
    *call = (struct trace_call){
        .tid = trace->tid,
        .thread = trace->thread,
        .region = region->report_index,
        .name = region->name,
        .begin_ns = trace->start_ns + (uint64_t)(begin_ns < end_ns ? begin_ns : end_ns),
        .end_ns = trace->start_ns + (uint64_t)end_ns,
        .is_joined = record.tag & TRACE_JOINED,
        .is_open = record.tag & TRACE_OPEN,
        .is_overlapping = record.tag & TRACE_OVERLAPPING,
        .value_count = (size_t)block->value_count,
        .values = trace->values,
    };
    return true;
}

void pmc__trace_free(struct trace *trace)
{
    free(trace->words);
    free(trace->events);
    free(trace->regions);
    free(trace->blocks);
    *trace = (struct trace){};
}
