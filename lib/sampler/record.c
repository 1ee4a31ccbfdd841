#include "sampler/record.h"

#include <string.h>

/* A mask of the kernel's register numbers. A sample lists the registers in ascending order. */
#if defined(__x86_64__)
#define USER_REGISTERS (1ull << 6 | 1ull << 7 | 1ull << 8)
enum { FRAME_POINTER, STACK_POINTER, ADDRESS, REGISTER_COUNT, LINK = -1 };
#elif defined(__aarch64__)
#define USER_REGISTERS (1ull << 29 | 1ull << 30 | 1ull << 31 | 1ull << 32)
enum { FRAME_POINTER, LINK, STACK_POINTER, ADDRESS, REGISTER_COUNT };
#endif

constexpr size_t WORD_SIZE = sizeof(uint64_t);

/* Every record has these fields: a sample after its address, and other records in their trailer. */
struct origin {
    uint32_t pid, tid;
    uint64_t time;
};

struct trailer {
    struct origin origin;
    uint32_t cpu, reserved;
};

struct mapping_body {
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
};

struct task_body {
    uint32_t pid, parent_pid, tid, parent_tid;
};

void pmc__record_set_layout(struct perf_event_attr *attr, const struct pmc_sampler_opts *opts)
{
    attr->sample_id_all = 1;
    attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    /* With a fixed period, PERF_SAMPLE_PERIOD makes a software event sample every occurrence. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (opts->flags & PMC_SAMPLE_DATA_ADDRESS)
        attr->sample_type |= PERF_SAMPLE_ADDR;
    if (opts->flags & PMC_SAMPLE_CHAIN)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
#ifdef USER_REGISTERS
    if (opts->flags & PMC_SAMPLE_STACK) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = USER_REGISTERS;
        attr->sample_stack_user =
            (uint32_t)((opts->stack_bytes + WORD_SIZE - 1) / WORD_SIZE * WORD_SIZE);
    }
#endif
}

size_t pmc__record_get_time_offset(const struct perf_event_header *header)
{
    size_t origin = header->type == PERF_RECORD_SAMPLE ? sizeof *header + WORD_SIZE
                                                       : header->size - sizeof(struct trailer);

    return origin + offsetof(struct origin, time);
}

/* Copies `size` bytes, a multiple of WORD_SIZE, and advances the cursor. */
static void read_words(uint64_t **cursor, void *destination, size_t size)
{
    memcpy(destination, *cursor, size);
    *cursor += size / WORD_SIZE;
}

static void set_origin(struct pmc_record *record, const struct trailer *trailer)
{
    record->pid = (int)trailer->origin.pid;
    record->tid = (int)trailer->origin.tid;
    record->time = trailer->origin.time;
    record->cpu = (int)trailer->cpu;
}

/* Removes the PERF_CONTEXT_* markers that separate the kernel frames from the user frames. */
static void decode_chain(uint64_t **cursor, struct pmc_sample *sample)
{
    size_t count = (size_t)*(*cursor)++;
    uint64_t *chain = *cursor, context = PERF_CONTEXT_USER;

    for (size_t i = 0; i < count; i++) {
        if (chain[i] >= (uint64_t)PERF_CONTEXT_MAX) {
            context = chain[i];
        } else if (context == (uint64_t)PERF_CONTEXT_USER ||
                   context == (uint64_t)PERF_CONTEXT_KERNEL) {
            sample->kernel_depth += context == (uint64_t)PERF_CONTEXT_KERNEL;
            chain[sample->depth++] = chain[i];
        }
    }
    sample->chain = chain;
    *cursor += count;
}

#ifdef USER_REGISTERS
static void decode_stack(const uint64_t *cursor, struct pmc_stack *stack)
{
    /* A kernel thread has no user registers, and those of a 32-bit process have another layout. */
    if (*cursor++ != PERF_SAMPLE_REGS_ABI_64)
        return;
    stack->address = cursor[ADDRESS];
    stack->stack_pointer = cursor[STACK_POINTER];
    stack->frame_pointer = cursor[FRAME_POINTER];
    stack->link = LINK < 0 ? 0 : cursor[LINK];
    cursor += REGISTER_COUNT;

    uint64_t capacity = *cursor++;
    stack->bytes = (const unsigned char *)cursor;
    stack->size =
        capacity ? cursor[capacity / WORD_SIZE] : 0; /* dyn_size: the bytes that were copied */
}
#endif

static void decode_sample(const struct perf_event_attr *attr, uint64_t *cursor,
                          struct pmc_record *record)
{
    struct pmc_sample *sample = &record->sample;
    struct trailer sample_id;

    sample->address = *cursor++;
    read_words(&cursor, &sample_id.origin, sizeof sample_id.origin);
    if (attr->sample_type & PERF_SAMPLE_ADDR)
        sample->data_address = *cursor++;
    read_words(&cursor, &sample_id.cpu, WORD_SIZE);
    set_origin(record, &sample_id);
    sample->period = attr->sample_type & PERF_SAMPLE_PERIOD ? *cursor++ : attr->sample_period;
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        decode_chain(&cursor, sample);
#ifdef USER_REGISTERS
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        decode_stack(cursor, &sample->stack);
#endif
}

bool pmc__record_decode(const struct perf_event_attr *attr, uint64_t *words,
                        struct pmc_record *record)
{
    struct perf_event_header header;
    struct trailer trailer;
    uint64_t *body = words;

    read_words(&body, &header, sizeof header);
    *record = (struct pmc_record){.size = RECORD_SIZE, .type = PMC_RECORD_SAMPLE};
    if (header.type == PERF_RECORD_SAMPLE) {
        record->sample.in_kernel =
            (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        decode_sample(attr, body, record);
        return true;
    }
    memcpy(&trailer, (char *)words + header.size - sizeof trailer, sizeof trailer);
    set_origin(record, &trailer);
    /* Name and task records identify a thread that may differ from the one in the trailer. */
    switch (header.type) {
    case PERF_RECORD_MMAP2:
        struct mapping_body map;
        read_words(&body, &map, sizeof map);
        record->type = PMC_RECORD_MAPPING;
        record->mapping =
            (struct pmc_mapping){map.start, map.size, map.offset, map.inode, (char *)body};
        return true;
    case PERF_RECORD_COMM:
        uint32_t ids[2];
        read_words(&body, ids, sizeof ids);
        record->type = header.misc & PERF_RECORD_MISC_COMM_EXEC ? PMC_RECORD_EXEC : PMC_RECORD_NAME;
        record->pid = (int)ids[0];
        record->tid = (int)ids[1];
        record->name = (char *)body;
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        struct task_body task;
        read_words(&body, &task, sizeof task);
        record->type = header.type == PERF_RECORD_FORK ? PMC_RECORD_BIRTH : PMC_RECORD_EXIT;
        record->pid = (int)task.pid;
        record->tid = (int)task.tid;
        record->parent_pid = record->type == PMC_RECORD_BIRTH ? (int)task.parent_pid : 0;
        return true;
    default:
        return false;
    }
}
