/* perf's generic hardware, cache and software events. */
#include "perf_common/classes.h"
#include "perf_common/names/resolvers.h"

/* Since Linux 5.13, the upper half of a generic event's config selects the PMU. */
constexpr int EXTENDED_TYPE_SHIFT = 32;
constexpr uint32_t CGROUP_SWITCHES = 11; /* not in the headers of Linux before 5.13 */

#define HARDWARE(id) "PERF_COUNT_HW_" #id, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) "PERF_COUNT_SW_" #id, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define CACHE(cache, operation, result)                                         \
    "", PERF_TYPE_HW_CACHE,                                                     \
        PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
            PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct generic_event {
    const char *name;
    const char *symbol; /* the kernel's constant, which libpfm4 accepts as a name */
    uint32_t type;
    uint32_t config;
    const char *description;
    /* The sysfs event to which Arm's driver maps it. Before Linux 6.6, that is the only way to
     * select one of several core PMUs. */
    const char *arm_name;
} generic_events[] = {
    {"cycles", HARDWARE(CPU_CYCLES), "Core clock cycles while running", "cpu_cycles"},
    {"instructions", HARDWARE(INSTRUCTIONS), "Instructions retired", "inst_retired"},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed rate while running"},
    {"bus-cycles", HARDWARE(BUS_CYCLES), "Bus clock cycles", "bus_cycles"},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branch instructions retired", "br_retired"},
    {"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches", "br_mis_pred"},
    {"cache-references", HARDWARE(CACHE_REFERENCES), "Cache accesses; the level depends on the CPU",
     "l1d_cache"},
    {"cache-misses", HARDWARE(CACHE_MISSES), "Cache misses; the level depends on the CPU",
     "l1d_cache_refill"},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles with no instruction to issue", "stall_frontend"},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which execution cannot accept work", "stall_backend"},

    {"L1-dcache-loads", CACHE(L1D, READ, ACCESS), "L1 data cache loads", "l1d_cache"},
    {"L1-dcache-load-misses", CACHE(L1D, READ, MISS), "L1 data cache load misses",
     "l1d_cache_refill"},
    {"L1-dcache-stores", CACHE(L1D, WRITE, ACCESS), "L1 data cache stores"},
    {"L1-dcache-store-misses", CACHE(L1D, WRITE, MISS), "L1 data cache store misses"},
    {"L1-dcache-prefetches", CACHE(L1D, PREFETCH, ACCESS), "L1 data cache prefetches"},
    {"L1-dcache-prefetch-misses", CACHE(L1D, PREFETCH, MISS), "L1 data cache prefetch misses"},
    {"L1-icache-loads", CACHE(L1I, READ, ACCESS), "L1 instruction cache fetches", "l1i_cache"},
    {"L1-icache-load-misses", CACHE(L1I, READ, MISS), "L1 instruction cache misses",
     "l1i_cache_refill"},
    {"L1-icache-prefetches", CACHE(L1I, PREFETCH, ACCESS), "L1 instruction cache prefetches"},
    {"L1-icache-prefetch-misses", CACHE(L1I, PREFETCH, MISS),
     "L1 instruction cache prefetch misses"},
    {"LLC-loads", CACHE(LL, READ, ACCESS), "Last-level cache loads", "ll_cache_rd"},
    {"LLC-load-misses", CACHE(LL, READ, MISS), "Last-level cache load misses", "ll_cache_miss_rd"},
    {"LLC-stores", CACHE(LL, WRITE, ACCESS), "Last-level cache stores"},
    {"LLC-store-misses", CACHE(LL, WRITE, MISS), "Last-level cache store misses"},
    {"LLC-prefetches", CACHE(LL, PREFETCH, ACCESS), "Last-level cache prefetches"},
    {"LLC-prefetch-misses", CACHE(LL, PREFETCH, MISS), "Last-level cache prefetch misses"},
    {"dTLB-loads", CACHE(DTLB, READ, ACCESS), "Data TLB look-ups for loads", "l1d_tlb"},
    {"dTLB-load-misses", CACHE(DTLB, READ, MISS), "Data TLB misses of loads", "l1d_tlb_refill"},
    {"dTLB-stores", CACHE(DTLB, WRITE, ACCESS), "Data TLB look-ups for stores"},
    {"dTLB-store-misses", CACHE(DTLB, WRITE, MISS), "Data TLB misses of stores"},
    {"dTLB-prefetches", CACHE(DTLB, PREFETCH, ACCESS), "Data TLB look-ups for prefetches"},
    {"dTLB-prefetch-misses", CACHE(DTLB, PREFETCH, MISS), "Data TLB misses of prefetches"},
    {"iTLB-loads", CACHE(ITLB, READ, ACCESS), "Instruction TLB look-ups", "l1i_tlb"},
    {"iTLB-load-misses", CACHE(ITLB, READ, MISS), "Instruction TLB misses", "l1i_tlb_refill"},
    {"branch-loads", CACHE(BPU, READ, ACCESS), "Branch predictor look-ups", "br_pred"},
    {"branch-load-misses", CACHE(BPU, READ, MISS), "Branch predictor misses", "br_mis_pred"},
    {"node-loads", CACHE(NODE, READ, ACCESS), "Loads served by memory"},
    {"node-load-misses", CACHE(NODE, READ, MISS), "Loads served by another NUMA node"},
    {"node-stores", CACHE(NODE, WRITE, ACCESS), "Stores served by memory"},
    {"node-store-misses", CACHE(NODE, WRITE, MISS), "Stores served by another NUMA node"},
    {"node-prefetches", CACHE(NODE, PREFETCH, ACCESS), "Prefetches served by memory"},
    {"node-prefetch-misses", CACHE(NODE, PREFETCH, MISS), "Prefetches served by another NUMA node"},

    {"task-clock", SOFTWARE(TASK_CLOCK), "Time spent running on a CPU"},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), "Time by the CPU's own timer while counted"},
    {"page-faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory"},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage"},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU"},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"cgroup-switches", "PERF_COUNT_SW_CGROUP_SWITCHES", PERF_TYPE_SOFTWARE, CGROUP_SWITCHES,
     "Context switches to another cgroup"},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel fixed"},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
};

static const struct alias {
    const char *alias, *name;
} aliases[] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
    {"faults", "page-faults"},
    {"cs", "context-switches"},
    {"migrations", "cpu-migrations"},
};

static const struct generic_event *find_generic_event(const char *name)
{
    bool is_symbol = strncasecmp(name, "PERF_", strlen("PERF_")) == 0;

    for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
        if (is_same_name(name, aliases[i].alias))
            name = aliases[i].name;
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
        if (is_same_name(name, is_symbol ? generic_events[i].symbol : generic_events[i].name))
            return &generic_events[i];
    return nullptr;
}

const char *pmc__find_generic_name(const char *name)
{
    const struct generic_event *generic = find_generic_event(name);

    return generic ? generic->name : nullptr;
}

const char *pmc__find_generic_name_by_code(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < ARRAY_SIZE(generic_events); i++)
        if (generic_events[i].type == type && generic_events[i].config == config)
            return generic_events[i].name;
    return nullptr;
}

static struct counter_descriptor describe_software_counter(const struct generic_event *generic)
{
    return (struct counter_descriptor){
        .class = PERF_SOFTWARE, .type = generic->type, .config = generic->config};
}

static const char *get_unit(const struct generic_event *generic)
{
    struct counter_descriptor descriptor = describe_software_counter(generic);

    return generic->type == PERF_TYPE_SOFTWARE && is_clock_event(&descriptor) ? "ns" : "count";
}

int pmc__enumerate_generic(pmc_event_fn *visit, void *user)
{
    int result = 0;

    for (size_t i = 0; !result && i < ARRAY_SIZE(generic_events); i++) {
        const struct generic_event *generic = &generic_events[i];
        struct pmc_event_entry entry = {generic->name, "", generic->description, get_unit(generic),
                                        PMC_EVENTS_PORTABLE};

        for (size_t j = 0; j < ARRAY_SIZE(aliases); j++)
            if (strcmp(aliases[j].name, generic->name) == 0)
                entry.aliases = aliases[j].alias;
        result = visit(&entry, user);
    }
    return result;
}

static int add_on_core_type(struct event *event, const struct generic_event *generic,
                            const struct core_type *core)
{
    struct counter_descriptor descriptor = pmc__describe_core_counter(core);

    if (core->cpus && generic->arm_name && pmc__pmu_has_event(core->name, generic->arm_name))
        return pmc__add_pmu_terms(event, core->name, generic->arm_name);
    descriptor.type = generic->type;
    descriptor.config = generic->config;
    if (core->cpus)
        descriptor.config |= (uint64_t)core->type << EXTENDED_TYPE_SHIFT;
    return pmc__add_checked_term(event, &descriptor, 1);
}

int pmc__resolve_generic(struct event *event, const char *name, const struct core_type *only)
{
    const struct generic_event *generic = find_generic_event(name);

    if (!generic)
        return NO_MATCH;
    event->unit = get_unit(generic);
    int error = pmc__event_set_names(event, generic->name, generic->description);
    if (!error && generic->type == PERF_TYPE_SOFTWARE) {
        struct counter_descriptor descriptor = describe_software_counter(generic);

        return pmc__event_add_term(event, &descriptor, 1);
    }
    if (!error)
        error = pmc__load_core_types();
    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++)
        if (!only || only == pmc__get_core_type(i))
            error = add_on_core_type(event, generic, pmc__get_core_type(i));
    return error;
}
