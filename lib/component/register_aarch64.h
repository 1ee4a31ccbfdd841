#ifndef PMC_LIB_COMPONENT_REGISTER_AARCH64_H
#define PMC_LIB_COMPONENT_REGISTER_AARCH64_H

#include "util/compiler.h"
#include "util/sysfs.h"

#define REGISTER_ACCESS_HINT \
    "user access to the counters is off; run sysctl kernel.perf_user_access=1 as root"

/* The counter number is encoded in the instruction, so the handle is the address of a stub. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define STUB_ENTRY "hint 34\n" /* bti c */
#define STUB_BYTES 12
#else
#define STUB_ENTRY ""
#define STUB_BYTES 8
#endif

static inline uintptr_t get_register_handle(uint32_t index)
{
    uintptr_t stubs;

    __asm__(".pushsection .text.pmc_stubs, \"ax\"\n"
            ".balign 4\n"
            "1:\n"
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,"
            "29,30\n" STUB_ENTRY "mrs x17, pmevcntr\\n\\()_el0\n ret\n"
            ".endr\n" STUB_ENTRY "mrs x17, pmccntr_el0\n ret\n" STUB_ENTRY
            "mrs x17, s3_3_c9_c4_0\n ret\n" /* PMICNTR_EL0, the fixed instruction counter */
            ".popsection\n"
            "adrp %0, 1b\n"
            "add %0, %0, :lo12:1b"
            : "=r"(stubs));
    return stubs + (uintptr_t)(index - 1) * STUB_BYTES;
}

static inline uint64_t read_register(uintptr_t handle, uint32_t shift)
{
    uint64_t count;

    __asm__ volatile("blr %1\n lsl x17, x17, %x2\n asr %0, x17, %x2"
                     : "=r"(count)
                     : "r"(handle), "r"(shift)
                     : "x17", "x30");
    return count;
}

/* The kernel gives a thread's first group the general counters in order, and gives the first cycles
 * event the cycle counter. Those assignments are read without a stub. */
enum {
    PATTERN_ANY,
    PATTERN_GENERAL,
    PATTERN_CYCLES_FIRST,
    PATTERN_CYCLES_SECOND,
    REGISTER_PATTERN_COUNT,
};

enum { PATTERN_SHIFT = 64 - 32, CYCLE_COUNTER_INDEX = 32 };

/* User access is enabled separately for each core type, so any register could trap. */
enum : uint32_t { HYBRID_GENERAL_REGISTERS = 0, HYBRID_FIXED_REGISTERS = 0 };

#define FOR_EACH_REGISTER_PATTERN(apply, argument) \
    apply(argument, 0) apply(argument, 1) apply(argument, 2) apply(argument, 3)

ALWAYS_INLINE uint32_t get_pattern_index(unsigned pattern, unsigned i)
{
    unsigned cycles_position = pattern - PATTERN_CYCLES_FIRST; /* out of range if there is none */

    return i == cycles_position ? CYCLE_COUNTER_INDEX : i > cycles_position ? i : i + 1;
}

static inline unsigned find_register_pattern(const uint32_t *indices, size_t count)
{
    for (unsigned pattern = PATTERN_GENERAL; pattern < REGISTER_PATTERN_COUNT; pattern++) {
        unsigned i = 0;
        while (i < count && indices[i] == get_pattern_index(pattern, i))
            i++;
        if (i == count)
            return pattern;
    }
    return PATTERN_ANY;
}

#define READ_SYSTEM_REGISTER(name)                        \
    ({                                                    \
        uint64_t value_;                                  \
        __asm__ volatile("mrs %0, " name : "=r"(value_)); \
        (uint64_t)(int32_t)value_;                        \
    })

ALWAYS_INLINE uint64_t read_pattern_register(unsigned pattern, unsigned i, const uintptr_t *handle)
{
    if (pattern == PATTERN_ANY)
        return read_register(*handle, PATTERN_SHIFT);
    switch (get_pattern_index(pattern, i)) {
    case 1:
        return READ_SYSTEM_REGISTER("pmevcntr0_el0");
    case 2:
        return READ_SYSTEM_REGISTER("pmevcntr1_el0");
    case 3:
        return READ_SYSTEM_REGISTER("pmevcntr2_el0");
    case 4:
        return READ_SYSTEM_REGISTER("pmevcntr3_el0");
    default:
        return READ_SYSTEM_REGISTER("pmccntr_el0");
    }
}

/* The page reports cap_user_rdpmc even if the sysctl is off, so this reads the sysctl. */
static inline bool is_register_access_allowed(void)
{
    return pmc__sysfs_read_number("/proc/sys/kernel/perf_user_access", 0) == 1;
}

static inline void request_register_access(struct perf_event_attr *attr)
{
    enum { CONFIG1_USER_ACCESS = 1 << 1 };

    attr->config1 |= CONFIG1_USER_ACCESS;
}

#endif
