/* SPDX-License-Identifier: BSD-3-Clause OR GPL-2.0-only */
/* Decides which events may be counted. perf_event_create_kernel_counter() skips the permission
 * checks of perf_event_open(), so every event is checked here against an allow-list. */
#include "internal.h"

#include <linux/cred.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/sched/task.h>

static bool cpu_wide, uncore, kernel_mode, energy;

module_param(cpu_wide, bool, 0644);
MODULE_PARM_DESC(cpu_wide, "Users may count everything that runs on a CPU (default: off)");
module_param(uncore, bool, 0644);
MODULE_PARM_DESC(uncore, "Users may count memory controllers and shared caches (default: off)");
module_param(kernel_mode, bool, 0644);
MODULE_PARM_DESC(kernel_mode, "Users may count hardware events in kernel mode (default: off)");
module_param(energy, bool, 0644);
MODULE_PARM_DESC(energy, "Users may read energy, in steps of 1/64 J at 10 Hz (default: off)");

#if defined(CONFIG_X86)
/* Event, unit mask, edge, invert and threshold. AnyThread is excluded, because it would count the
 * sibling hardware thread. */
#define COMMON_RAW_BITS 0xff84ffffULL
/* Intel's second unit mask and threshold-equal bit, or AMD's high bits of the event. Each vendor
 * uses the other's bits for filters: in_tx and in_tx_cp on Intel, guest-only and host-only on AMD.
 */
#define RAW_BITS       \
    (COMMON_RAW_BITS | \
     (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL ? 0xff1000000000ULL : 0xf00000000ULL))
#define CPU_FAMILY boot_cpu_data.x86
/* The USR, OS, INT and EN bits. Codes from vendor manuals include them, but `modes` decides. */
#define RAW_IGNORED_BITS 0x530000ULL
/* Selectors of off-core and front-end events, which the driver checks against its own masks. */
#define CONFIG1_BITS (~0ULL)
#else
#define RAW_BITS 0xffffULL
#define CPU_FAMILY 0
#define RAW_IGNORED_BITS 0ULL
/* On arm64, bit 0 requests a 64-bit counter. Bit 1 would let user mode read the registers. */
#define CONFIG1_BITS (IS_ENABLED(CONFIG_ARM64) ? 1ULL : 0ULL)
#endif

#ifndef CAP_PERFMON
#define CAP_PERFMON CAP_SYS_ADMIN
#endif

#define CACHE_EVENT_BITS 0xffffffULL

/* tid_en of Intel's caching agents, which restricts the count to one hardware thread. It is bit 16
 * from Sapphire Rapids on, and bit 19 before. */
#define INTEL_UNCORE_FILTER_BITS (BIT_ULL(16) | BIT_ULL(19))
/* bynodeid, which restricts the count to one node of the mesh, such as the port of one core. */
#define ARM_CMN_FILTER_BITS BIT_ULL(31)
#define AMD_L3_CORE_ID GENMASK_ULL(44, 42)
#define AMD_L3_ALL_CORES BIT_ULL(47)
#define AMD_L3_THREAD_MASK GENMASK_ULL(63, 56)
#define AMD_L3_FILTER_BITS (AMD_L3_CORE_ID | AMD_L3_THREAD_MASK)

struct pmu_rule {
    const char *name; /* a prefix if it ends with '_' */
    enum pmu_kind kind;
    u64 filter_bits; /* the bits of an uncore event's config that single out a core or thread */
};

/* The first rule applies to every PMU that matches no other. */
static const struct pmu_rule pmu_rules[] = {
    {NULL, PMU_FORBIDDEN},    {"software", PMU_SOFTWARE},
    {"cpu", PMU_CORE},        {"cpu_core", PMU_CORE},
    {"cpu_atom", PMU_CORE},   {"cpu_lowpower", PMU_CORE},
    {"armv7_", PMU_CORE},     {"armv8_", PMU_CORE},
    {"armv9_", PMU_CORE},     {"uncore_", PMU_UNCORE, INTEL_UNCORE_FILTER_BITS},
    {"amd_df", PMU_UNCORE},   {"amd_l3", PMU_UNCORE, AMD_L3_FILTER_BITS},
    {"amd_umc_", PMU_UNCORE}, {"arm_cmn_", PMU_UNCORE, ARM_CMN_FILTER_BITS},
    {"arm_dsu_", PMU_UNCORE}, {"power", PMU_ENERGY},
};

static const struct bus_type *pmu_bus;
static const struct cred *cpu_wide_cred;

u32 policy_get_grants(void)
{
    return (READ_ONCE(cpu_wide) ? PMCAPI_GRANT_CPU_WIDE : 0) |
           (READ_ONCE(uncore) ? PMCAPI_GRANT_UNCORE : 0) |
           (READ_ONCE(kernel_mode) ? PMCAPI_GRANT_KERNEL_MODE : 0) |
           (READ_ONCE(energy) ? PMCAPI_GRANT_ENERGY : 0);
}

static int find_rule_index(const char *pmu_name)
{
    for (int i = 1; pmu_name && i < ARRAY_SIZE(pmu_rules); i++) {
        const char *name = pmu_rules[i].name;
        size_t length = strlen(name);

        if (!strncmp(pmu_name, name, name[length - 1] == '_' ? length : length + 1))
            return i;
    }
    return 0;
}

static int match_pmu_type(struct device *device, void *type)
{
    const struct pmu *pmu = dev_get_drvdata(device);

    return pmu->type == *(u32 *)type ? find_rule_index(dev_name(device)) : 0;
}

/* Looks the PMU up before any event is created, because on some PMUs creation has side effects. */
static const struct pmu_rule *find_rule(u32 type)
{
    if (type == PERF_TYPE_SOFTWARE)
        return &pmu_rules[find_rule_index("software")];
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return &pmu_rules[find_rule_index("cpu")];
    return &pmu_rules[bus_for_each_dev((struct bus_type *)pmu_bus, NULL, &type, match_pmu_type)];
}

static bool is_generic_event(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool is_software_event_allowed(const struct perf_event_attr *attr)
{
    switch (attr->config) {
    case PERF_COUNT_SW_TASK_CLOCK:
    case PERF_COUNT_SW_CPU_CLOCK: /* the equivalent of task-clock for a CPU-wide counter */
    case PERF_COUNT_SW_PAGE_FAULTS:
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
    case PERF_COUNT_SW_CPU_MIGRATIONS:
        return !attr->config1;
    default:
        return false;
    }
}

/* Clears the ignored bits, and returns whether the event is allowed. A code with a forbidden bit is
 * rejected, because clearing that bit would count a different event. */
static bool sanitize_core_event(struct perf_event_attr *attr)
{
    u32 hybrid_type = upper_32_bits(attr->config);
    u32 generic = lower_32_bits(attr->config);

    if (attr->config1 & ~CONFIG1_BITS)
        return false;
    if (!is_generic_event(attr)) {
        attr->config &= ~RAW_IGNORED_BITS;
        return !(attr->config & ~RAW_BITS);
    }
    if (hybrid_type && find_rule(hybrid_type)->kind != PMU_CORE)
        return false;
    return attr->type == PERF_TYPE_HARDWARE ? generic < PERF_COUNT_HW_MAX
                                            : !(generic & ~CACHE_EVENT_BITS);
}

/* The filters in config1 can select physical addresses and individual threads. AMD's event tables
 * use the amd_l3 filter to select all threads, in an encoding that depends on the CPU family. */
static bool has_uncore_filter(const struct perf_event_attr *attr, const struct pmu_rule *rule)
{
    u64 all_threads = CPU_FAMILY >= 0x19 ? AMD_L3_ALL_CORES | 3ULL << 56 : AMD_L3_THREAD_MASK;

    if (attr->config1)
        return true;
    if (rule->filter_bits == AMD_L3_FILTER_BITS &&
        (attr->config & (AMD_L3_FILTER_BITS | AMD_L3_ALL_CORES)) == all_threads)
        return false;
    return attr->config & rule->filter_bits;
}

static u32 get_required_grants(struct perf_event_attr *attr, const struct pmu_rule *rule,
                               bool is_cpu_wide)
{
    u32 scope = is_cpu_wide ? PMCAPI_GRANT_CPU_WIDE : 0;

    switch (rule->kind) {
    case PMU_SOFTWARE:
        return is_software_event_allowed(attr) ? scope : PMCAPI_GRANT_NEVER;
    case PMU_CORE:
        if (!sanitize_core_event(attr))
            return PMCAPI_GRANT_NEVER;
        return scope | (attr->exclude_kernel ? 0 : PMCAPI_GRANT_KERNEL_MODE);
    case PMU_UNCORE:
        return has_uncore_filter(attr, rule) ? PMCAPI_GRANT_NEVER : PMCAPI_GRANT_UNCORE;
    case PMU_ENERGY:
        return attr->config1 || attr->config > U8_MAX ? PMCAPI_GRANT_NEVER : PMCAPI_GRANT_ENERGY;
    default:
        return PMCAPI_GRANT_NEVER;
    }
}

int policy_validate_event(struct validated_attr *validated, const struct pmcapi_event *event,
                          bool is_cpu_wide)
{
    const struct pmu_rule *rule = find_rule(event->type);
    struct perf_event_attr *attr = &validated->attr;

    if (!event->modes || event->modes & ~PMCAPI_MODE_ALL)
        return -EINVAL;
    memset(attr, 0, sizeof(*attr));
    attr->size = sizeof(*attr);
    attr->type = event->type;
    attr->config = event->config;
    attr->config1 = event->config1;
    attr->exclude_user = !(event->modes & PMCAPI_MODE_USER);
    attr->exclude_kernel = !(event->modes & PMCAPI_MODE_KERNEL);
    attr->exclude_hv = event->modes != PMCAPI_MODE_ALL;

    validated->kind = rule->kind;
    attr->exclude_guest = event->modes != PMCAPI_MODE_ALL && validated->kind == PMU_CORE;
    validated->required_grants = get_required_grants(attr, rule, is_cpu_wide);
    if (validated->kind == PMU_UNCORE || validated->kind == PMU_ENERGY)
        return is_cpu_wide && event->modes == PMCAPI_MODE_ALL ? 0 : -EINVAL;
    return 0;
}

/* Never called, because no event samples. Its address identifies this module's events, and is
 * copied to their inherited copies. */
static void handle_overflow(struct perf_event *event, struct perf_sample_data *data,
                            struct pt_regs *registers)
{
}

struct counter *get_event_counter(const struct perf_event *event)
{
    return event->overflow_handler == handle_overflow ? event->overflow_handler_context : NULL;
}

static struct perf_event *create_cpu_wide(struct perf_event_attr *attr, int cpu,
                                          struct counter *counter)
{
    const struct cred *caller = override_creds(cpu_wide_cred);
    struct perf_event *event =
        perf_event_create_kernel_counter(attr, cpu, NULL, handle_overflow, counter);

    revert_creds(caller);
    return event;
}

static int check_created_event(const struct validated_attr *validated,
                               const struct perf_event *event)
{
    /* The kernel offers a generic event to every PMU, so check which one accepted it. The PMUs of
     * the software clocks may have no name. */
    if (validated->kind != PMU_SOFTWARE &&
        pmu_rules[find_rule_index(event->pmu->name)].kind != validated->kind)
        return -ENOENT;
    /* The x86 driver silently drops the high bits that it or the CPU does not support, and would
     * count a different event. */
    if (validated->kind == PMU_CORE && !is_generic_event(&validated->attr) &&
        upper_32_bits(validated->attr.config & ~event->hw.config))
        return -EOPNOTSUPP;
    return 0;
}

struct perf_event *policy_create_event(struct validated_attr *validated, int cpu,
                                       struct task_struct *task, struct counter *counter)
{
    struct perf_event *event;
    int error;

    if (validated->required_grants & PMCAPI_GRANT_NEVER)
        return ERR_PTR(-EACCES);
    if (cpu == -1 ? !task : cpu < 0 || cpu >= nr_cpu_ids || !cpu_possible(cpu))
        return ERR_PTR(-EINVAL);
    if (task)
        event =
            perf_event_create_kernel_counter(&validated->attr, cpu, task, handle_overflow, counter);
    else
        event = create_cpu_wide(&validated->attr, cpu, counter);
    if (IS_ERR(event))
        return event;

    error = check_created_event(validated, event);
    if (!error)
        return event;
    perf_event_release_kernel(event);
    return ERR_PTR(error);
}

/* The bus that lists the PMUs is not exported, but the device of any PMU points to it. */
static int find_pmu_bus(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1};
    struct perf_event *event = create_cpu_wide(&attr, cpumask_first(cpu_online_mask), NULL);

    if (IS_ERR(event))
        return PTR_ERR(event);
    if (event->pmu->dev)
        pmu_bus = event->pmu->dev->bus;
    perf_event_release_kernel(event);
    return pmu_bus ? 0 : -ENODEV;
}

int policy_init(void)
{
    struct cred *cred = prepare_kernel_cred(&init_task);

    if (!cred)
        return -ENOMEM;
    cap_clear(cred->cap_effective);
    cap_raise(cred->cap_effective, CAP_PERFMON);
    cred->cap_permitted = cred->cap_effective;
    cpu_wide_cred = cred;
    return find_pmu_bus();
}

void policy_exit(void)
{
    if (cpu_wide_cred)
        put_cred(cpu_wide_cred);
}
