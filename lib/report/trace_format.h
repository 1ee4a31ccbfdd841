/* The trace file, which docs/tracing.md specifies. It is a sequence of little-endian 16-bit words.
 * A number has 15 bits in each word, lowest first, and the top bit is set if another word follows.
 */
#ifndef PMC_LIB_REPORT_TRACE_FORMAT_H
#define PMC_LIB_REPORT_TRACE_FORMAT_H

#include "util/compiler.h"

#include <endian.h>
#include <stddef.h>
#include <stdint.h>

typedef uint16_t trace_word;

#define TRACE_MAGIC "pmctrace"
#define TRACE_EXTENSION ".trace"
constexpr size_t TRACE_MAGIC_SIZE = sizeof TRACE_MAGIC - 1;
constexpr uint64_t TRACE_VERSION = 1;

constexpr unsigned TRACE_DIGIT_BITS = 15;
constexpr uint64_t TRACE_CONTINUATION = 1 << TRACE_DIGIT_BITS;
constexpr size_t TRACE_MAX_NUMBER_WORDS = 5;
constexpr size_t TRACE_MAX_VALUES = 256; /* of a call */
constexpr size_t TRACE_MAX_LIMIT_MIB = 1024;

/* A call begins with the number region << TRACE_FLAG_BITS | flags. */
enum trace_flag : unsigned {
    TRACE_JOINED = 1 << 0,
    TRACE_OPEN = 1 << 1,
    TRACE_OVERLAPPING = 1 << 2,
    TRACE_HAS_STATUSES = 1 << 3, /* one for each value, after the values; otherwise all are exact */
};
constexpr unsigned TRACE_FLAG_BITS = 4;

/* Returns the end of the number. */
ALWAYS_INLINE trace_word *put_trace_number(trace_word *out, uint64_t number)
{
    for (; unlikely(number >= TRACE_CONTINUATION); number >>= TRACE_DIGIT_BITS)
        *out++ = htole16((trace_word)(number | TRACE_CONTINUATION));
    *out = htole16((trace_word)number);
    return out + 1;
}

struct trace_cursor {
    const trace_word *next, *end;
    bool failed; /* a number was truncated or too long */
};

/* Returns 0 on failure. */
static inline uint64_t read_trace_number(struct trace_cursor *cursor)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += TRACE_DIGIT_BITS) {
        uint64_t word = le16toh(*cursor->next++);
        number |= (word % TRACE_CONTINUATION) << shift;
        if (word < TRACE_CONTINUATION)
            return number;
    }
    cursor->failed = true;
    return 0;
}

/* Consecutive calls of one thread. */
struct trace_block {
    uint64_t tid, value_count;
    uint64_t end_ticks;         /* of the call before the next */
    struct trace_cursor events; /* the index of the event of each value */
    struct trace_cursor calls;
};

/* Returns false at the end of the blocks, and on failure, which sets cursor->failed. */
static inline bool read_trace_block(struct trace_cursor *cursor, struct trace_block *block)
{
    uint64_t word_count = read_trace_number(cursor);

    cursor->failed |= word_count > (uint64_t)(cursor->end - cursor->next);
    if (cursor->failed || word_count == 0)
        return false;
    block->calls = (struct trace_cursor){cursor->next, cursor->next + word_count};
    cursor->next = block->calls.end;
    block->tid = read_trace_number(&block->calls);
    block->end_ticks = read_trace_number(&block->calls);
    block->value_count = read_trace_number(&block->calls);
    block->calls.failed |= block->value_count > TRACE_MAX_VALUES;
    block->events = block->calls;
    for (uint64_t i = 0; i < block->value_count && !block->calls.failed; i++)
        read_trace_number(&block->calls);
    cursor->failed = block->calls.failed;
    return !cursor->failed;
}

struct trace_record {
    uint64_t tag, end_ticks, duration_ticks;
    struct trace_cursor values; /* and the statuses */
};

/* Returns false at the end of the block, and on failure, which sets block->calls.failed. */
static inline bool read_trace_record(struct trace_block *block, struct trace_record *record)
{
    struct trace_cursor *calls = &block->calls;

    if (calls->next == calls->end)
        return false;
    record->tag = read_trace_number(calls);
    record->end_ticks = block->end_ticks += read_trace_number(calls);
    record->duration_ticks = read_trace_number(calls);
    record->values = *calls;
    for (uint64_t i = block->value_count * (record->tag & TRACE_HAS_STATUSES ? 2 : 1); i; i--)
        read_trace_number(calls);
    record->values.end = calls->next;
    return !calls->failed;
}

#endif
