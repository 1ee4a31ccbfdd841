#ifndef PMC_LIB_COMPONENT_REGISTER_X86_64_H
#define PMC_LIB_COMPONENT_REGISTER_X86_64_H

#define REGISTER_ACCESS_HINT "user access to the counters is off; write 1 to /sys/devices/cpu/rdpmc"

static inline uintptr_t get_register_handle(uint32_t index)
{
    return UINT64_C(1) << 32 | (index - 1); /* the low half is the operand of rdpmc */
}

static inline uint64_t read_register(uintptr_t handle, uint32_t shift)
{
    uint64_t low, high;

    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"((uint32_t)handle));
    return (uint64_t)((int64_t)((high << 32 | low) << shift % 64) >> shift % 64);
}

enum { PATTERN_SHIFT = 64 - 48, REGISTER_PATTERN_COUNT = 1 };

#define FOR_EACH_REGISTER_PATTERN(apply, argument) apply(argument, 0)

static inline unsigned find_register_pattern(const uint32_t *, size_t)
{
    return 0;
}

static inline uint64_t read_pattern_register(unsigned, unsigned, const uintptr_t *handle)
{
    uint64_t count;

    /* One statement, because the compiler would delay the shifts and run out of registers. */
    __asm__ volatile("rdpmc; movswq %%dx, %%rdx; shl $32, %%rdx; or %%rdx, %0"
                     : "=a"(count)
                     : "c"((uint32_t)*handle)
                     : "rdx", "cc");
    return count;
}

/* Every core type of a hybrid Intel CPU has four general and three fixed counters. If the thread
 * migrates just before it reads one of those, it gets a wrong value but no fault, and the sequence
 * counter then discards the value. */
enum : uint32_t { HYBRID_GENERAL_REGISTERS = 4, HYBRID_FIXED_REGISTERS = 3 };

/* cap_user_rdpmc in the mapped page is reliable. */
static inline bool is_register_access_allowed(void)
{
    return true;
}

/* Mapping the page enables rdpmc. */
static inline void request_register_access(struct perf_event_attr *)
{
}

#endif
