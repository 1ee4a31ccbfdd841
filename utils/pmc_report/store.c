/* Stores rows in a compact encoding, and decodes one region at a time. As `struct row`, the rows of
 * 16,384 ranks with 100 regions and four events would take 300 MB.
 *
 * A thread's encoding is its number of rows, and for each row the region, the number of bytes that
 * follow, and each 64-bit word of the struct. Each of these integers is a byte with its size, and
 * its bytes without the leading zeros, lowest first. */
#include "count/count.h"
#include "run.h"
#include "util/compiler.h"

#include <endian.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

constexpr size_t MAX_INTEGER_SIZE = 1 + sizeof(uint64_t);
constexpr size_t PREFETCH_DISTANCE = 8; /* in rows */
constexpr size_t PREFETCHED_LINES = 3;
constexpr size_t CACHE_LINE_SIZE = 64;

struct row_reference {
    uint32_t thread_index;
    uint32_t offset; /* of the row's words in the thread's encoding */
};

struct row_index {
    size_t *first_thread; /* for each process */
    struct entry *slots;  /* for each thread; its `row` is in `rows` */
    char *rows;
    bool *is_slot_used;
    struct row *addend;
    size_t *first_reference; /* for each region, and one past the last */
    struct row_reference *references;
    struct entry *entries;
};

static size_t get_row_size(size_t column_count)
{
    return sizeof(struct row) + column_count * sizeof(struct count);
}

static size_t get_word_count(size_t column_count)
{
    return howmany(get_row_size(column_count), sizeof(uint64_t));
}

/* These two access MAX_INTEGER_SIZE bytes, whatever the size of the integer. */
static uint8_t *encode_integer(uint8_t *output, uint64_t value)
{
    uint64_t bytes = htole64(value);

    *output = value ? (uint8_t)(sizeof value - (size_t)__builtin_clzll(value) / CHAR_BIT) : 0;
    memcpy(output + 1, &bytes, sizeof bytes);
    return output + 1 + *output;
}

static uint64_t decode_integer(const uint8_t **input)
{
    unsigned size = **input, half_width = size * CHAR_BIT / 2; /* a shift by 64 is undefined */
    uint64_t bytes;

    memcpy(&bytes, *input + 1, sizeof bytes);
    *input += 1 + size;
    return le64toh(bytes) & ~(UINT64_MAX << half_width << half_width);
}

void pack_rows(struct thread *thread)
{
    size_t word_count = get_word_count(thread->column_count);
    size_t max_row_size = (word_count + 2) * MAX_INTEGER_SIZE;
    uint64_t *words = TOOL_ALLOCATE(uint64_t, word_count);
    uint8_t *buffer = tool_check_alloc(reallocarray(nullptr, thread->row_count + 2, max_row_size));
    uint8_t *end = encode_integer(buffer + max_row_size, thread->row_count);

    for (size_t i = 0; i < thread->row_count; i++) {
        const struct row *row = pmc__report_get_row(thread, i);
        uint8_t *row_end = buffer;
        memcpy(words, row, get_row_size(thread->column_count));
        for (size_t w = 0; w < word_count; w++)
            row_end = encode_integer(row_end, words[w]);
        end = encode_integer(encode_integer(end, row->region), (uint64_t)(row_end - buffer));
        end = mempcpy(end, buffer, (size_t)(row_end - buffer));
    }
    size_t size = (size_t)(end - buffer) - max_row_size;
    if (size > INT32_MAX)
        tool_fail("a thread has more than 2 GiB of rows");
    free(thread->rows);
    thread->rows =
        memcpy(TOOL_ALLOCATE(char, size + MAX_INTEGER_SIZE), buffer + max_row_size, size);
    thread->row_count = thread->row_capacity = 0;
    free(buffer);
    free(words);
}

/* For each row, increments next[region], and stores a reference at the previous index if
 * `references` is not nullptr. */
static void scatter_references(const struct run *run, size_t *next,
                               struct row_reference *references)
{
    for (uint32_t t = 0; t < run->thread_count; t++) {
        const uint8_t *start = (uint8_t *)run->row_index->slots[t].thread->rows, *input = start;
        for (uint64_t remaining = decode_integer(&input); remaining > 0; remaining--) {
            size_t index = next[decode_integer(&input)]++;
            size_t size = (size_t)decode_integer(&input);
            if (references)
                references[index] = (struct row_reference){t, (uint32_t)(input - start)};
            input += size;
        }
    }
}

static void create_slots(struct run *run, struct row_index *index)
{
    const struct report *report = &run->report;
    size_t row_size = get_word_count(report->column_count) * sizeof(uint64_t);

    index->first_thread = TOOL_ALLOCATE(size_t, report->process_count);
    for (size_t p = 0; p < report->process_count; p++) {
        index->first_thread[p] = run->thread_count;
        run->thread_count += report->processes[p].thread_count;
    }
    index->slots = TOOL_ALLOCATE(struct entry, run->thread_count);
    index->entries = TOOL_ALLOCATE(struct entry, run->thread_count);
    index->is_slot_used = TOOL_ALLOCATE(bool, run->thread_count);
    index->rows = tool_check_alloc(calloc(run->thread_count + 1, row_size));
    index->addend = tool_check_alloc(malloc(row_size));
    for (size_t p = 0, slot = 0; p < report->process_count; p++)
        for (size_t t = 0; t < report->processes[p].thread_count; t++, slot++)
            index->slots[slot] =
                (struct entry){&report->processes[p], &report->processes[p].threads[t],
                               (void *)(index->rows + slot * row_size)};
}

void index_packed_rows(struct run *run)
{
    struct row_index *index = run->row_index = TOOL_ALLOCATE(struct row_index, 1);
    size_t region_count = run->report.region_count;
    size_t *first = index->first_reference = TOOL_ALLOCATE(size_t, region_count + 1);

    create_slots(run, index);
    scatter_references(run, first + 2, nullptr);
    for (size_t r = 2; r < region_count + 2; r++)
        first[r] += first[r - 1];
    index->references = TOOL_ALLOCATE(struct row_reference, first[region_count + 1]);
    scatter_references(run, first + 1, index->references);
}

void free_row_index(struct row_index *index)
{
    if (!index)
        return;
    free(index->first_thread);
    free(index->slots);
    free(index->rows);
    free(index->is_slot_used);
    free(index->addend);
    free(index->first_reference);
    free(index->references);
    free(index->entries);
    free(index);
}

size_t get_thread_index(const struct run *run, const struct process *process,
                        const struct thread *thread)
{
    return run->row_index->first_thread[process - run->report.processes] +
           (size_t)(thread - process->threads);
}

static void decode_row(const struct thread *thread, uint32_t offset, struct row *row)
{
    const uint8_t *input = (uint8_t *)thread->rows + offset;

    for (size_t w = 0, count = get_word_count(thread->column_count); w < count; w++) {
        uint64_t word = decode_integer(&input);
        memcpy((char *)row + w * sizeof word, &word, sizeof word);
    }
}

/* The rows of a region are in different allocations, so each is a cache miss. */
ALWAYS_INLINE void prefetch_row(const struct row_index *index, struct row_reference reference)
{
    uintptr_t start =
        (uintptr_t)index->slots[reference.thread_index].thread->rows + reference.offset;

    for (uintptr_t line = 0; line < PREFETCHED_LINES; line++)
        __builtin_prefetch((void *)(start + line * CACHE_LINE_SIZE));
}

struct entries get_entries(struct run *run, uint32_t region)
{
    struct row_index *index = run->row_index;
    const struct row_reference *references = index->references + index->first_reference[region];
    size_t count = index->first_reference[region + 1] - index->first_reference[region];

    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &index->slots[references[i].thread_index];
        if (i + PREFETCH_DISTANCE < count)
            prefetch_row(index, references[i + PREFETCH_DISTANCE]);
        decode_row(entry->thread, references[i].offset, (struct row *)entry->row);
        index->entries[i] = *entry;
    }
    return (struct entries){index->entries, count};
}

static bool is_recursive(const struct report *report, uint32_t region)
{
    for (uint32_t r = report->regions[region].parent; r; r = report->regions[r].parent)
        if (strcmp(report->regions[r].name, report->regions[region].name) == 0)
            return true;
    return false;
}

/* The enclosing call of the same name already includes these values. */
static void clear_inclusive_values(struct row *row, size_t column_count)
{
    row->wall_ns = 0;
    row->communication = (struct communication){};
    for (size_t c = 0; c < column_count; c++)
        row->counts[c].value = 0;
}

static void add_row(const struct report *report, size_t column_count, struct row *into,
                    const struct row *from)
{
    for (size_t c = 0; c < column_count; c++) {
        struct count *sum = &into->counts[c];
        const struct count *term = &from->counts[c];
        bool is_gauge = report->columns[c].is_gauge;
        sum->value =
            is_gauge ? MAX(sum->value, term->value) : saturating_add(sum->value, term->value);
        sum->self = is_gauge ? MAX(sum->self, term->self) : saturating_add(sum->self, term->self);
        sum->coverage = MIN(sum->coverage, term->coverage);
        sum->status =
            (uint8_t)get_sum_status(get_status_bit(sum->status) | get_status_bit(term->status));
        sum->self_status = (uint8_t)get_sum_status(get_status_bit(sum->self_status) |
                                                   get_status_bit(term->self_status));
    }
    pmc__report_add_times(into, from);
}

static void add_region_to_slots(struct run *run, uint32_t region)
{
    struct row_index *index = run->row_index;
    bool is_nested_call = is_recursive(&run->report, region);

    for (size_t i = index->first_reference[region]; i < index->first_reference[region + 1]; i++) {
        struct row_reference reference = index->references[i];
        const struct entry *slot = &index->slots[reference.thread_index];
        bool is_used = index->is_slot_used[reference.thread_index];
        struct row *row = is_used ? index->addend : (struct row *)slot->row;
        decode_row(slot->thread, reference.offset, row);
        if (is_nested_call)
            clear_inclusive_values(row, slot->thread->column_count);
        if (is_used)
            add_row(&run->report, slot->thread->column_count, (struct row *)slot->row, row);
        index->is_slot_used[reference.thread_index] = true;
    }
}

struct entries get_merged_entries(struct run *run, const uint32_t *regions, size_t count)
{
    struct row_index *index = run->row_index;
    size_t entry_count = 0;

    if (count == 1)
        return get_entries(run, *regions);
    for (size_t i = 0; i < count; i++)
        add_region_to_slots(run, regions[i]);
    for (size_t t = 0; t < run->thread_count; t++) {
        if (index->is_slot_used[t])
            index->entries[entry_count++] = index->slots[t];
        index->is_slot_used[t] = false;
    }
    return (struct entries){index->entries, entry_count};
}
