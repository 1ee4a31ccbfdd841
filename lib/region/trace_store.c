/* The blocks of a process's trace, within its memory limit, and the file. */
#include "region/context.h"
#include "region/trace.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

constexpr size_t MIB = 1 << 20;
constexpr size_t FILE_HEADER_WORDS = TRACE_MAGIC_SIZE / sizeof(trace_word) + 1;
/* A block with one call that has no values. */
constexpr size_t OPEN_CALL_WORDS = 7 * TRACE_MAX_NUMBER_WORDS;
/* The histogram of durations divides each power of two into 1 << CLASS_BITS classes. */
constexpr unsigned CLASS_BITS = 3;
constexpr unsigned CLASSES_PER_POWER = 1 << CLASS_BITS;
constexpr unsigned DURATION_CLASS_COUNT = 64 * CLASSES_PER_POWER;

static_assert(TRACE_BLOCK_WORDS < TRACE_CONTINUATION, "the length of a block is one word");

int pmc__trace_store_open(struct trace_store *store, size_t limit_mib)
{
    size_t size = limit_mib * MIB;
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return errno;
    madvise(memory, size, MADV_DONTFORK);
    put_trace_number(mempcpy(memory, TRACE_MAGIC, TRACE_MAGIC_SIZE), TRACE_VERSION);
    *store = (struct trace_store){.words = memory,
                                  .used_count = FILE_HEADER_WORDS,
                                  .limit_count = size / sizeof(trace_word),
                                  .mapped_size = size};
    return 0;
}

void pmc__trace_store_close(struct trace_store *store)
{
    if (store->words)
        munmap(store->words, store->mapped_size);
}

static struct trace_cursor get_blocks(const struct trace_store *store)
{
    return (struct trace_cursor){store->words + FILE_HEADER_WORDS,
                                 store->words + store->used_count};
}

static unsigned get_duration_class(uint64_t ticks)
{
    unsigned shift = 63 - CLASS_BITS - (unsigned)__builtin_clzll(ticks | CLASSES_PER_POWER);

    return shift * CLASSES_PER_POWER + (unsigned)(ticks >> shift);
}

static uint64_t get_class_min_ticks(unsigned duration_class)
{
    unsigned shift = MAX(duration_class / CLASSES_PER_POWER, 1) - 1;

    return (uint64_t)(duration_class - shift * CLASSES_PER_POWER) << shift;
}

/* Returns the lowest duration that keeps at most half of the words of the calls, or the current
 * minimum if that is higher. */
static uint64_t choose_min_ticks(const struct trace_store *store)
{
    size_t word_counts[DURATION_CLASS_COUNT] = {}, total_count = 0;
    struct trace_cursor blocks = get_blocks(store);
    struct trace_block block;
    struct trace_record record;

    while (read_trace_block(&blocks, &block)) {
        for (auto start = block.calls.next; read_trace_record(&block, &record);
             start = block.calls.next) {
            word_counts[get_duration_class(record.duration_ticks)] +=
                (size_t)(block.calls.next - start);
            total_count += (size_t)(block.calls.next - start);
        }
    }
    unsigned first_kept_class = 0;
    for (size_t kept_count = total_count; kept_count > total_count / 2;)
        kept_count -= word_counts[first_kept_class++];
    return MAX(get_class_min_ticks(first_kept_class), store->min_ticks);
}

/* Rewrites the block that begins at `start` at `out`, and returns its new end. A call's gap grows
 * by fewer words than the calls before it have freed, so `out` never passes the words to be read.
 */
static trace_word *filter_block(struct trace_store *store, const trace_word *start,
                                struct trace_block *block, trace_word *out)
{
    size_t header_count = (size_t)(block->calls.next - start);
    trace_word *next = out + header_count;
    uint64_t end_ticks = block->end_ticks;
    struct trace_record record;

    memmove(out, start, header_count * sizeof *out);
    while (read_trace_record(block, &record)) {
        if (record.duration_ticks < store->min_ticks) {
            store->dropped_calls++;
            continue;
        }
        size_t value_words = (size_t)(record.values.end - record.values.next);
        next = put_trace_number(put_trace_number(next, record.tag), record.end_ticks - end_ticks);
        next = put_trace_number(next, record.duration_ticks);
        memmove(next, record.values.next, value_words * sizeof *next);
        next += value_words;
        end_ticks = record.end_ticks;
    }
    if (next == out + header_count)
        return out;
    put_trace_number(out, (uint64_t)(next - out - 1));
    return next;
}

static void drop_short_calls(struct trace_store *store)
{
    struct trace_cursor blocks = get_blocks(store);
    trace_word *out = store->words + FILE_HEADER_WORDS;
    struct trace_block block;

    store->min_ticks = choose_min_ticks(store);
    for (auto start = blocks.next; read_trace_block(&blocks, &block); start = blocks.next)
        out = filter_block(store, start, &block, out);
    store->used_count = (size_t)(out - store->words);
}

/* Returns where to write `word_count` more words. Pages that the kernel populates cause no page
 * fault, which would slow the thread's next reads of that event. */
static trace_word *reserve_words(struct trace_store *store, size_t word_count)
{
    if (store->used_count + word_count > store->limit_count) {
        do
            drop_short_calls(store);
        while (store->used_count > store->limit_count / 4 * 3);
    }
    if ((store->used_count + word_count) * sizeof(trace_word) > store->touched_size) {
        madvise((char *)store->words + store->touched_size, MIB / 4, MADV_POPULATE_WRITE);
        store->touched_size += MIB / 4;
    }
    return store->words + store->used_count;
}

static trace_word *put_block(trace_word *out, const struct thread_trace *trace)
{
    const trace_word *end = __atomic_load_n(&trace->next, __ATOMIC_ACQUIRE);
    size_t word_count = (size_t)(end - trace->block);

    if (end == trace->first_call)
        return out;
    return mempcpy(put_trace_number(out, word_count), trace->block, word_count * sizeof *out);
}

void pmc__trace_store_add(struct trace_store *store, const struct thread_trace *trace)
{
    trace_word *end = put_block(reserve_words(store, 1 + TRACE_BLOCK_WORDS), trace);

    store->used_count = (size_t)(end - store->words);
}

/* Writes a block with the node's call up to `now_ticks`, if it is open. */
static trace_word *put_open_call(trace_word *out, const struct recorder *recorder,
                                 const region_node *node, uint64_t now_ticks)
{
    uint64_t begin_ticks;

    if (!pmc__collect_open_call(node, &begin_ticks))
        return out;
    const uint64_t numbers[] = {
        (uint64_t)recorder->tid,
        now_ticks,
        0, /* the number of values */
        node->report_index << TRACE_FLAG_BITS | get_trace_flags(node) | TRACE_OPEN,
        0, /* the gap */
        saturating_sub(now_ticks, begin_ticks),
    };
    trace_word *end = out + 1;
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        end = put_trace_number(end, numbers[i]);
    put_trace_number(out, (uint64_t)(end - out - 1));
    return end;
}

void pmc__trace_store_exiting_thread(struct trace_store *store, const struct recorder *recorder)
{
    uint64_t now_ticks = pmc_ticks();

    pmc__trace_store_add(store, recorder->trace);
    store->dropped_calls += recorder->trace->dropped_calls;
    for (auto node = get_first_open_node(recorder); node;
         node = get_next_open_node(recorder, node)) {
        trace_word *end =
            put_open_call(reserve_words(store, OPEN_CALL_WORDS), recorder, node, now_ticks);
        store->used_count = (size_t)(end - store->words);
    }
}

/* Writes the parts of the file that follow the stored blocks. */
struct tail_writer {
    struct trace_store *store;
    size_t used_count;
    int error;
};

/* Returns where to write `word_count` more words, beyond the limit if necessary, or null. */
static trace_word *reserve_tail(struct tail_writer *writer, size_t word_count)
{
    struct trace_store *store = writer->store;
    size_t size = (writer->used_count + word_count) * sizeof(trace_word);

    if (!writer->error && size > store->mapped_size) {
        size = roundup(size, MIB);
        void *memory = mremap(store->words, store->mapped_size, size, MREMAP_MAYMOVE);
        if (memory == MAP_FAILED) {
            writer->error = errno;
        } else {
            store->words = memory;
            store->mapped_size = size;
        }
    }
    return writer->error ? nullptr : store->words + writer->used_count;
}

static void commit_tail(struct tail_writer *writer, const trace_word *end)
{
    writer->used_count = (size_t)(end - writer->store->words);
}

static void append_number(struct tail_writer *writer, uint64_t number)
{
    trace_word *out = reserve_tail(writer, TRACE_MAX_NUMBER_WORDS);

    if (out)
        commit_tail(writer, put_trace_number(out, number));
}

static void append_string(struct tail_writer *writer, const char *string)
{
    size_t length = strlen(string), word_count = length / sizeof(trace_word) + 1;

    append_number(writer, word_count);
    trace_word *out = reserve_tail(writer, word_count);
    if (out) {
        out[word_count - 1] = 0;
        memcpy(out, string, length);
        commit_tail(writer, out + word_count);
    }
}

/* Newest node first, so that an open call precedes the one that encloses it. */
static void append_live_thread(struct tail_writer *writer, const struct recorder *recorder)
{
    trace_word *out = reserve_tail(writer, 1 + TRACE_BLOCK_WORDS);

    if (out)
        commit_tail(writer, put_block(out, recorder->trace));
    uint64_t now_ticks = pmc_ticks();
    for (const region_node *node = recorder->last_reported;
         node->parent && (out = reserve_tail(writer, OPEN_CALL_WORDS)); node = node->older)
        commit_tail(writer, put_open_call(out, recorder, node, now_ticks));
}

static void append_directory(struct tail_writer *writer, const struct region_context *context,
                             uint64_t dropped_calls)
{
    const struct report *report = &context->report;

    append_string(writer, get_json_string(get_process(context)->metadata, "id"));
    append_number(writer, context->start_ticks);
    append_number(writer, context->start_ns);
    append_number(writer, pmc_ticks());
    append_number(writer, get_clock_ns(CLOCK_MONOTONIC));
    append_number(writer, dropped_calls);
    append_number(writer, context->trace.min_ticks);
    append_number(writer, json_array_size(report->events));
    for (size_t i = 0; i < json_array_size(report->events); i++)
        append_string(writer, pmc__report_get_event_name(report, i));
    append_number(writer, MAX(report->region_count, 1) - 1);
    for (size_t i = 1; i < report->region_count; i++) {
        append_number(writer, report->regions[i].parent);
        append_string(writer, report->regions[i].name);
    }
}

void pmc__trace_save(struct region_context *context)
{
    struct trace_store *store = &context->trace;
    struct tail_writer writer = {store, store->used_count};
    uint64_t dropped_calls = store->dropped_calls;
    struct recorder *recorder;

    if (!context->is_traced)
        return;
    TAILQ_FOREACH (recorder, &context->recorders, link) {
        append_live_thread(&writer, recorder);
        dropped_calls += READ_ONCE(recorder->trace->dropped_calls);
    }
    append_number(&writer, 0);
    append_directory(&writer, context, dropped_calls);
    int error = writer.error
                    ?: pmc__output_file_save(context->file.trace, (const char *)store->words,
                                             writer.used_count * sizeof(trace_word), 0);
    if (error) {
        char message[128];
        stpcpy(stpcpy(message, "cannot write the trace: "),
               strerrordesc_np(error) ?: "unknown error");
        pmc__log_warning_locked(context, message);
    }
}
