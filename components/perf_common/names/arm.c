/* Determines which events an Arm core implements. Its PMU accepts any event number, and counts 0
 * for one that it does not implement. */
#include "perf_common/classes.h"
#include "perf_common/names/resolvers.h"
#include <sys/syscall.h>
#include <unistd.h>

enum { SW_INCR = 0x00, L1D_CACHE = 0x04, INST_RETIRED = 0x08, CPU_CYCLES = 0x11, V7_CYCLES = 0xff };
enum { V7_CODE_BITS = 0xff, V8_CODE_BITS = 0xffff, RANGE_SIZE = 0x40, EXTENDED = 0x4000 };
enum support : unsigned char { UNKNOWN, IMPLEMENTED, MISSING };

/* The common events, whose numbers start at 0 and at 0x4000. The kernel lists an event under this
 * name if the core reports it in PMCEID. */
// clang-format off
static const char common_events[2 * RANGE_SIZE][24] = {
    [0x01] = "l1i_cache_refill", "l1i_tlb_refill", "l1d_cache_refill", "l1d_cache",
             "l1d_tlb_refill", "ld_retired", "st_retired",
    [0x08] = "inst_retired", "exc_taken", "exc_return", "cid_write_retired", "pc_write_retired",
             "br_immed_retired", "br_return_retired", "unaligned_ldst_retired",
    [0x10] = "br_mis_pred", "cpu_cycles", "br_pred", "mem_access", "l1i_cache", "l1d_cache_wb",
             "l2d_cache", "l2d_cache_refill",
    [0x18] = "l2d_cache_wb", "bus_access", "memory_error", "inst_spec", "ttbr_write_retired",
             "bus_cycles", "chain", "l1d_cache_allocate",
    [0x20] = "l2d_cache_allocate", "br_retired", "br_mis_pred_retired", "stall_frontend",
             "stall_backend", "l1d_tlb", "l1i_tlb", "l2i_cache",
    [0x28] = "l2i_cache_refill", "l3d_cache_allocate", "l3d_cache_refill", "l3d_cache",
             "l3d_cache_wb", "l2d_tlb_refill", "l2i_tlb_refill", "l2d_tlb",
    [0x30] = "l2i_tlb", "remote_access", "ll_cache", "ll_cache_miss", "dtlb_walk", "itlb_walk",
             "ll_cache_rd", "ll_cache_miss_rd",
    [0x38] = "remote_access_rd", "l1d_cache_lmiss_rd", "op_retired", "op_spec", "stall",
             "stall_slot_backend", "stall_slot_frontend", "stall_slot",
    [RANGE_SIZE + 0x00] = "sample_pop", "sample_feed", "sample_filtrate", "sample_collision",
                     "cnt_cycles", "stall_backend_mem", "l1i_cache_lmiss",
    [RANGE_SIZE + 0x09] = "l2d_cache_lmiss_rd", "l2i_cache_lmiss", "l3d_cache_lmiss_rd",
    [RANGE_SIZE + 0x20] = "ldst_align_lat", "ld_align_lat", "st_align_lat",
    [RANGE_SIZE + 0x24] = "mem_access_checked", "mem_access_checked_rd", "mem_access_checked_wr",
};
// clang-format on

static enum support support_cache[MAX_CORE_PMUS][2 * RANGE_SIZE];

static bool is_armv7(const struct core_type *core)
{
    return strncmp(core->name, "armv7", strlen("armv7")) == 0;
}

static bool is_pmuv3(const struct core_type *core)
{
    return strncmp(core->name, "armv", strlen("armv")) == 0 && core->name[strlen("armv")] >= '8';
}

/* The kernel lists the same events for every ARMv7 core, so support can only be tested by counting.
 */
static enum support probe_cache_event(const struct core_type *core)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = core->type,
                                   .config = L1D_CACHE,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .exclude_kernel = 1};
    struct raw_count reading;
    size_t read_size = offsetof(struct raw_count, flags);
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (fd < 0)
        return UNKNOWN;
    for (volatile int i = 0; i < RANGE_SIZE; i++)
        continue;
    bool was_scheduled = read(fd, &reading, read_size) == (ssize_t)read_size &&
                         reading.running > 0 && reading.running == reading.enabled;
    close(fd);
    if (!was_scheduled)
        return UNKNOWN;
    return reading.count > 0 ? IMPLEMENTED : MISSING;
}

static bool lacks_common_event(const struct core_type *core, size_t index)
{
    enum support *cached = &support_cache[core - pmc__get_core_type(0)][index];
    enum support support = __atomic_load_n(cached, __ATOMIC_RELAXED);

    if (support == UNKNOWN) {
        if (is_armv7(core))
            support = probe_cache_event(core);
        else
            support = pmc__pmu_has_event(core->name, common_events[index]) ? IMPLEMENTED : MISSING;
        __atomic_store_n(cached, support, __ATOMIC_RELAXED);
    }
    return support == MISSING;
}

/* The architecture requires L1D_CACHE of every core that has a cache. */
static bool is_emulated(const struct core_type *core)
{
    return lacks_common_event(core, L1D_CACHE);
}

/* The index in `common_events`, or 0 if the code has no name there. */
static size_t get_common_index(const struct core_type *core, uint64_t code)
{
    size_t index = code % RANGE_SIZE + (code & EXTENDED ? RANGE_SIZE : 0);

    return !is_armv7(core) && (code & ~(uint64_t)EXTENDED) < RANGE_SIZE && *common_events[index]
               ? index
               : 0;
}

bool pmc__arm_lacks_event(const struct core_type *core, uint64_t code)
{
    if (code == SW_INCR ||
        (is_armv7(core) && (code == INST_RETIRED || code == CPU_CYCLES || code == V7_CYCLES)))
        return false;
    size_t index = get_common_index(core, code);
    return index ? lacks_common_event(core, index) : is_emulated(core);
}

static int fail_emulated(const struct core_type *core, const char *name)
{
    return pmc__fail(PMC_EUNAVAIL,
                     "%s: the PMU %s counts no cache access, as under an emulator, so this event "
                     "would count 0; pmc_avail lists those that work",
                     name, core->name);
}

static int check_code(const struct core_type *core, uint64_t code, const char *name)
{
    size_t index = get_common_index(core, code);

    if (!pmc__arm_lacks_event(core, code))
        return 0;
    if (!index)
        return fail_emulated(core, name);
    return pmc__fail(PMC_EUNAVAIL,
                     "%s: the kernel does not list %s for the PMU %s, so it would count 0; "
                     "pmc_avail --native lists what this core has",
                     name, common_events[index], core->name);
}

int pmc__arm_check_event(const struct core_type *core, const struct counter_descriptor *descriptor,
                         const char *name)
{
    uint32_t generic = (uint32_t)descriptor->config;

    if (!is_armv7(core) && !is_pmuv3(core))
        return 0;
    if (descriptor->type != PERF_TYPE_HARDWARE && descriptor->type != PERF_TYPE_HW_CACHE)
        return check_code(core, descriptor->config & (is_armv7(core) ? V7_CODE_BITS : V8_CODE_BITS),
                          name);
    /* The driver of PMUv3 checks its generic hardware events, but not all of its cache events. */
    if (descriptor->type == PERF_TYPE_HARDWARE &&
        (is_pmuv3(core) || generic == PERF_COUNT_HW_CPU_CYCLES ||
         generic == PERF_COUNT_HW_INSTRUCTIONS))
        return 0;
    return is_emulated(core) ? fail_emulated(core, name) : 0;
}
