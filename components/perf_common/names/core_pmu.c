/* Descriptors of PMU events, the rules that apply to events of core PMUs, and raw codes. */
#include "perf_common/classes.h"
#include "perf_common/names/resolvers.h"
#include "topology/cpu_id.h"

#include <stdlib.h>

/* Intel's pseudo-events: event 0, with these unit masks. */
constexpr uint64_t SLOTS = 0x0400;
constexpr uint64_t FIRST_METRIC = 0x8000;
constexpr uint64_t METRIC_INDEX_BITS = 0x0700;

constexpr uint64_t SECOND_UMASK_BITS = UINT64_C(0xff) << 40;

struct counter_descriptor pmc__describe_core_counter(const struct core_type *core)
{
    return (struct counter_descriptor){.class = PERF_CORE,
                                       .type = core->type,
                                       .cpus = core->cpus,
                                       .core_type = core->cpus ? core->name : nullptr};
}

static const struct counter_class *get_class(uint32_t type)
{
    if (type == PERF_TYPE_SOFTWARE)
        return PERF_SOFTWARE;
    if (type == PERF_TYPE_TRACEPOINT)
        return PERF_TRACEPOINT;
    return type == PERF_TYPE_BREAKPOINT ? PERF_BREAKPOINT : PERF_OTHER;
}

int pmc__describe_pmu_counter(struct counter_descriptor *descriptor, const char *pmu)
{
    int error = pmc__load_core_types();
    const struct core_type *core = error ? nullptr : pmc__find_core_type(pmu);

    *descriptor = core ? pmc__describe_core_counter(core) : (struct counter_descriptor){};
    if (error || core)
        return error;
    error = pmc__pmu_read_type(&descriptor->type, pmu);
    if (!error)
        error = pmc__pmu_read_cpus(&descriptor->cpus, pmu, "cpumask");
    if (!error && descriptor->cpus && strcmp(pmu, "power") == 0 && pmc__dies_share_energy_counter())
        error = pmc__pmu_keep_one_cpu_per_socket(&descriptor->cpus);
    descriptor->class = descriptor->cpus ? PERF_PACKAGE : get_class(descriptor->type);
    return error;
}

/* On other CPUs the same codes are ordinary events, so the PMU must also list "slots". */
static bool is_topdown(const struct core_type *core, const struct counter_descriptor *descriptor)
{
    return (descriptor->config == SLOTS ||
            (descriptor->config & ~METRIC_INDEX_BITS) == FIRST_METRIC) &&
           descriptor->type != PERF_TYPE_HW_CACHE && pmc__pmu_has_event(core->name, "slots");
}

int pmc__add_checked_term(struct event *event, const struct counter_descriptor *descriptor,
                          int64_t weight)
{
    if (descriptor->class != PERF_CORE)
        return pmc__event_add_term(event, descriptor, weight);

    const struct core_type *core =
        descriptor->core_type ? pmc__find_core_type(descriptor->core_type) : pmc__get_core_type(0);
    int error = pmc__arm_check_event(core, descriptor, event->name);
    if (error || !is_topdown(core, descriptor))
        return error ? error : pmc__event_add_term(event, descriptor, weight);

    struct counter_descriptor term = *descriptor;
    term.topdown = true;
    term.config = SLOTS;
    error = pmc__event_add_term(event, &term, 0);
    term.config = descriptor->config;
    return error ? error : pmc__event_add_term(event, &term, weight);
}

/* The newest Intel cores have a second unit mask, which an older kernel silently clears. */
static bool drops_second_umask(const struct core_type *core, uint64_t code)
{
    char format[64];

    return (code & SECOND_UMASK_BITS) &&
           pmc__sysfs_read(format, sizeof format, PMU_DIRECTORY "/%s/format/umask", core->name) ==
               0 &&
           !strstr(format, "40-47");
}

int pmc__add_raw_code(struct event *event, const struct core_type *core, uint64_t code,
                      int64_t weight, bool is_arm_code)
{
    struct counter_descriptor descriptor = pmc__describe_core_counter(core);

    if (is_arm_code && *core->name && pmc__arm_lacks_event(core, code))
        return NO_MATCH;
    if (drops_second_umask(core, code))
        return pmc__fail(PMC_EUNAVAIL,
                         "%s needs bits 40 to 47 of the event code, which this kernel ignores for "
                         "the PMU %s; Intel's newest cores need Linux 6.11 or later",
                         event->name, core->name);
    descriptor.config = code;
    if (!descriptor.core_type)
        descriptor.type = PERF_TYPE_RAW;
    return pmc__add_checked_term(event, &descriptor, weight);
}

int pmc__resolve_raw(struct event *event, const char *name, const struct core_type *only)
{
    if (name[0] != 'r' && name[0] != 'R')
        return NO_MATCH;
    const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || digits[length])
        return NO_MATCH;
    if (length - strspn(digits, "0") > 16)
        return pmc__fail(PMC_EINVAL, "%s: a raw code has at most 16 hexadecimal digits", name);

    uint64_t code = strtoull(digits, nullptr, 16);
    int error = pmc__load_core_types();
    for (size_t i = 0; !error && i < pmc__get_core_type_count(); i++)
        if (!only || only == pmc__get_core_type(i))
            error = pmc__add_raw_code(event, pmc__get_core_type(i), code, 1, false);
    return error ? error : pmc__event_set_names(event, name, "Raw code of the core's PMU");
}
