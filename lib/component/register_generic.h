/* An architecture whose counters only the kernel reads. */
#ifndef PMC_LIB_COMPONENT_REGISTER_GENERIC_H
#define PMC_LIB_COMPONENT_REGISTER_GENERIC_H

#define REGISTER_ACCESS_HINT "on this architecture only the kernel reads the counters"

static inline uintptr_t get_register_handle(uint32_t index)
{
    return index;
}

static inline uint64_t read_register(uintptr_t, uint32_t)
{
    __builtin_unreachable();
}

enum { PATTERN_SHIFT = 0, REGISTER_PATTERN_COUNT = 1 };
enum : uint32_t { HYBRID_GENERAL_REGISTERS = 0, HYBRID_FIXED_REGISTERS = 0 };

#define FOR_EACH_REGISTER_PATTERN(apply, argument)

static inline unsigned find_register_pattern(const uint32_t *, size_t)
{
    return 0;
}

static inline uint64_t read_pattern_register(unsigned, unsigned, const uintptr_t *)
{
    __builtin_unreachable();
}

static inline bool is_register_access_allowed(void)
{
    return false;
}

static inline void request_register_access(struct perf_event_attr *)
{
}

#endif
