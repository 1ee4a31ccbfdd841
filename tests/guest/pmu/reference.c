#include "reference.h"

#include "plugin.h"
#include "reference_abi.h"

#include <pthread.h>
#include <string.h>

/* The emulator cannot see a thread exit, so a new record replaces the least recently used one. */
constexpr unsigned MAX_THREAD_RECORDS = 256;

static const source_set reference_sources[REFERENCE_EVENT_COUNT] = {
    [REFERENCE_INSTRUCTIONS] = INSTRUCTIONS,
    [REFERENCE_CYCLES] = CYCLES,
    [REFERENCE_BRANCHES] = ALL_BRANCHES,
    [REFERENCE_CONDITIONAL_BRANCHES] = CONDITIONAL_BRANCHES,
    [REFERENCE_BRANCH_MISSES] = MISPREDICTED(ALL_BRANCHES),
    [REFERENCE_LOADS] = LOADS,
    [REFERENCE_STORES] = STORES,
};

/* A guest thread is identified by its page table and its thread pointer. */
struct thread_record {
    uint64_t page_table, thread_pointer;
    uint64_t last_use;
    uint64_t counts[2][SOURCE_COUNT]; /* on performance cores and on efficiency cores */
};

/* The lock guards the identities and `last_use`. Only the CPU that runs a thread uses its counts.
 */
static pthread_mutex_t records_lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread_record records[MAX_THREAD_RECORDS];
static unsigned record_count;
static uint64_t use_count;

static struct thread_record *allocate_record(void)
{
    struct thread_record *oldest = records;

    if (record_count < MAX_THREAD_RECORDS)
        return &records[__atomic_fetch_add(&record_count, 1, __ATOMIC_RELAXED)];
    for (struct thread_record *record = records; record < records + record_count; record++)
        if (record->last_use < oldest->last_use)
            oldest = record;
    return oldest;
}

static void attach_thread(struct cpu *cpu, bool creates_record)
{
    uint64_t page_table = read_register(cpu, CR3);
    uint64_t thread_pointer = read_register(cpu, FS_BASE);

    pthread_mutex_lock(&records_lock);
    for (struct thread_record *record = records; record < records + record_count; record++)
        if (record->page_table == page_table && record->thread_pointer == thread_pointer)
            cpu->thread = record;
    if (!cpu->thread && creates_record) {
        cpu->thread = allocate_record();
        *cpu->thread =
            (struct thread_record){.page_table = page_table, .thread_pointer = thread_pointer};
    }
    if (cpu->thread)
        cpu->thread->last_use = ++use_count;
    pthread_mutex_unlock(&records_lock);
    memcpy(cpu->counts_at_thread_entry, cpu->counts[MODE_USER], sizeof cpu->counts[MODE_USER]);
}

static void update_thread_counts(struct cpu *cpu)
{
    uint64_t *thread_counts = cpu->thread->counts[cpu->core->is_efficiency_core];

    for (unsigned source = 0; source < SOURCE_COUNT; source++) {
        thread_counts[source] +=
            cpu->counts[MODE_USER][source] - cpu->counts_at_thread_entry[source];
        cpu->counts_at_thread_entry[source] = cpu->counts[MODE_USER][source];
    }
}

void enter_user_mode(struct cpu *cpu)
{
    if (__atomic_load_n(&record_count, __ATOMIC_RELAXED) > 0)
        attach_thread(cpu, false);
}

void leave_user_mode(struct cpu *cpu)
{
    if (cpu->thread)
        update_thread_counts(cpu);
    cpu->thread = nullptr;
}

bool read_reference_count(struct cpu *cpu, uint32_t selector, uint64_t *value)
{
    unsigned event_index = selector & 0xff;
    unsigned cores = selector >> 8 & ALL_CORES;
    struct event event;

    if (selector != (REFERENCE_SELECTOR | cores << 8 | event_index) ||
        event_index >= REFERENCE_EVENT_COUNT)
        return false;
    if (!cpu->thread)
        attach_thread(cpu, true);
    update_thread_counts(cpu);
    define_event(&event, cpu->core, reference_sources[event_index], UNIT_OCCURRENCES);
    if (event.sources & MEMORY_SOURCES)
        enable_memory_instrumentation(1U << MODE_USER);
    *value = (cores & PERFORMANCE_CORES ? sum_event(&event, cpu->thread->counts[0]) : 0) +
             (cores & EFFICIENCY_CORES ? sum_event(&event, cpu->thread->counts[1]) : 0);
    return true;
}
