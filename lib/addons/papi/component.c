/* The descriptions of the components, and the defaults that they give to event sets. */
#include "addons/papi/component.h"
#include "addons/papi/event.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#define COMPONENT_NAME "perf_event"

unsigned pmc__papi_disabled_components;
int pmc__papi_default_domain = PAPI_DOM_USER;
int pmc__papi_default_granularity = PAPI_GRN_THR;

static struct pmc_machine *machine;

/* The fields of perf_event that are known before PAPI_library_init(). */
static const PAPI_component_info_t constant_info = {
    .short_name = "perf",

    .version = PACKAGE_VERSION,
    .num_mpx_cntrs = PMC_MAX_EVENTS,
    .default_domain = PAPI_DOM_USER,
    .default_granularity = PAPI_GRN_THR,
    .available_granularities = ALL_GRANULARITIES,
    .hardware_intr_sig = SIGURG,
    .hardware_intr = 1,
    .kernel_multiplex = 1,
    .fast_real_timer = 1,
    .attach = 1,
    .attach_must_ptrace = 1, /* as in PAPI; without it, programs never resume their target */
    .cntr_umasks = 1,
    .cpu = 1,
    .inherit = 1,
};

/* Static, because programs keep the pointer across a shutdown. */
static PAPI_component_info_t infos[COMPONENT_COUNT];
static char pmu_names[PAPI_HUGE_STR_LEN];
static bool have_info[COMPONENT_COUNT];

int pmc__papi_fail_component(void)
{
    return pmc__papi_is_initialized()
               ? pmc__papi_fail(PAPI_ENOCMP, "the component index is out of range")
               : pmc__papi_fail_no_init();
}

SLOW_PATH static const struct pmc_machine *describe_machine(void)
{
    struct pmc_machine *new_machine;
    int error = pmc_machine_describe(&new_machine);

    if (error)
        pmc__papi_fail_pmc(error);
    else if (!PUBLISH_IF_NULL(machine, new_machine))
        pmc_machine_destroy(new_machine);
    return __atomic_load_n(&machine, __ATOMIC_ACQUIRE);
}

const struct pmc_machine *pmc__papi_get_machine(void)
{
    const struct pmc_machine *cached_machine = __atomic_load_n(&machine, __ATOMIC_ACQUIRE);

    return cached_machine ? cached_machine : describe_machine();
}

void pmc__papi_reset_component(void)
{
    pmc_machine_destroy(__atomic_exchange_n(&machine, nullptr, __ATOMIC_ACQ_REL));
    for (size_t i = 0; i < COMPONENT_COUNT; i++)
        WRITE_ONCE(have_info[i], false);
    WRITE_ONCE(pmc__papi_disabled_components, 0);
    WRITE_ONCE(pmc__papi_default_domain, PAPI_DOM_USER);
    WRITE_ONCE(pmc__papi_default_granularity, PAPI_GRN_THR);
}

static int get_permitted_domains(const struct pmc_machine *machine_info)
{
    return machine_info->kernel_mode_problem ? PAPI_DOM_USER : PAPI_DOM_USER | PAPI_DOM_KERNEL;
}

static int count_presets(void)
{
    int count = 0;

    for (int i = 0; i < PAPI_END_idx; i++)
        count += pmc__papi_can_count(&pmc__papi_presets[i]);
    return count;
}

static void reset_info(int component)
{
    PAPI_component_info_t *info = &infos[component];

    if (component == COMPONENT_PERF_EVENT) {
        *info = constant_info;
    } else {
        *info = (PAPI_component_info_t){.version = PACKAGE_VERSION,
                                        .num_cntrs = PMC_MAX_EVENTS,
                                        .num_mpx_cntrs = PMC_MAX_EVENTS,
                                        .default_domain = PAPI_DOM_ALL,
                                        .available_domains = PAPI_DOM_ALL,
                                        .default_granularity = PAPI_GRN_THR,
                                        .available_granularities = PAPI_GRN_THR};
        COPY_STRING(info->short_name, pmc__papi_get_component_name(component));
    }
    info->CmpIdx = component;
    COPY_STRING(info->name, pmc__papi_get_component_name(component));
    COPY_STRING(info->description, pmc__papi_get_component_description(component));
}

static void fill_perf_info(PAPI_component_info_t *info, const struct pmc_machine *machine_info)
{
    struct utsname system;
    char *saveptr;

    info->num_cntrs = (int)machine_info->counters;
    info->default_domain = READ_ONCE(pmc__papi_default_domain);
    info->default_granularity = READ_ONCE(pmc__papi_default_granularity);
    info->available_domains = get_permitted_domains(machine_info);
    info->fast_counter_read = !machine_info->hardware_problem && !machine_info->user_read_problem;
    if (uname(&system) == 0)
        COPY_STRING(info->kernel_version, system.release);
    COPY_STRING(pmu_names, machine_info->pmus);
    for (size_t i = 0; i < PAPI_PMU_MAX; i++)
        info->pmu_names[i] = strtok_r(i == 0 ? pmu_names : nullptr, ", ", &saveptr);
    if (machine_info->hardware_problem) {
        info->partially_disabled = 1;
        COPY_STRING(info->partially_disabled_reason, machine_info->hardware_problem);
    }
}

static void fill_info(int component, int preset_count, int native_count, const char *reason)
{
    PAPI_component_info_t *info = &infos[component];

    reset_info(component);
    info->initialized = 1;
    info->num_preset_events = preset_count;
    info->num_native_events = native_count;
    if (pmc__papi_is_disabled(component)) {
        info->disabled = PAPI_ECMP_DISABLED;
        COPY_STRING(info->disabled_reason, "PAPI_disable_component was called");
    } else if (native_count == 0 && component != COMPONENT_SDE) {
        info->disabled = PAPI_ENOSUPP;
        COPY_STRING(info->disabled_reason, reason ?: "this machine has no such device");
    }
}

SLOW_PATH static const PAPI_component_info_t *describe_component(int component)
{
    bool is_perf = component == COMPONENT_PERF_EVENT;
    const struct pmc_machine *machine_info = is_perf ? pmc__papi_get_machine() : nullptr;
    const char *reason = nullptr;
    int native_count =
        is_perf ? pmc__papi_list_natives() : pmc__papi_list_component(component, &reason);

    if ((is_perf && !machine_info) || native_count < 0)
        return nullptr;
    int preset_count = is_perf ? count_presets() : 0;
    pmc__papi_lock();
    if (!have_info[component]) {
        fill_info(component, preset_count, native_count, reason);
        if (is_perf)
            fill_perf_info(&infos[component], machine_info);
    }
    __atomic_store_n(&have_info[component], true, __ATOMIC_RELEASE);
    pmc__papi_unlock();
    return &infos[component];
}

SLOW_PATH static const PAPI_component_info_t *get_initial_info(int component)
{
    pmc__papi_lock();
    if (!have_info[component] && (infos[component].initialized || !*infos[component].name))
        reset_info(component);
    pmc__papi_unlock();
    return &infos[component];
}

const PAPI_component_info_t *PAPI_get_component_info(int component)
{
    if ((unsigned)component >= COMPONENT_COUNT)
        return nullptr;
    if (__atomic_load_n(&have_info[component], __ATOMIC_ACQUIRE))
        return &infos[component];
    return pmc__papi_is_initialized() ? describe_component(component) : get_initial_info(component);
}

int PAPI_num_components(void)
{
    return COMPONENT_COUNT;
}

/* For a short literal this is cheaper than a call of strcmp(). */
ALWAYS_INLINE bool starts_with_literal(const char *string, const char *literal)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(literal); i++)
        if (string[i] != literal[i])
            return false;
    return true;
}

SLOW_PATH static int find_other_component(const char *name)
{
    if (!name)
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_get_component_index: argument 'name' is NULL");
    if (strcmp(name, COMPONENT_NAME "_uncore") == 0)
        return 0;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        if (strcmp(name, pmc__papi_get_component_name(i)) == 0)
            return i;
    return pmc__papi_record_error(PAPI_ENOCMP, "no component has this name");
}

/* Uncore events need no separate component, but programs look it up by name. */
int PAPI_get_component_index(const char *name)
{
    if (name && starts_with_literal(name, COMPONENT_NAME) && !name[strlen(COMPONENT_NAME)])
        return 0;
    return find_other_component(name);
}

int PAPI_num_cmp_hwctrs(int component)
{
    if (!pmc__papi_has_component(component))
        return pmc__papi_fail_component();

    if (component != COMPONENT_PERF_EVENT)
        return PMC_MAX_EVENTS;

    const struct pmc_machine *machine_info = pmc__papi_get_machine();
    return machine_info ? (int)machine_info->counters : PAPI_ESYS;
}

int PAPI_num_hwctrs(void)
{
    return PAPI_num_cmp_hwctrs(0);
}

static int disable_component(int component, bool is_alias)
{
    if (pmc__papi_is_initialized())
        return pmc__papi_fail(PAPI_ENOINIT, "disable components before PAPI_library_init");
    if ((unsigned)component >= COMPONENT_COUNT)
        return pmc__papi_record_error(PAPI_ENOCMP, nullptr);
    if (!is_alias)
        __atomic_fetch_or(&pmc__papi_disabled_components, 1U << component, __ATOMIC_RELAXED);
    return PAPI_OK;
}

int PAPI_disable_component(int component)
{
    return disable_component(component, false);
}

int PAPI_disable_component_by_name(const char *name)
{
    if (!name)
        return FAIL_NULL(name);
    return disable_component(PAPI_get_component_index(name),
                             strcmp(name, COMPONENT_NAME "_uncore") == 0);
}

int pmc__papi_resolve_domain(int *domain)
{
    if (*domain < PAPI_DOM_MIN || *domain > PAPI_DOM_MAX)
        return pmc__papi_failf(PAPI_EINVAL, "domain %#x is not a combination of PAPI_DOM_ flags",
                               (unsigned)*domain);
    if (!(*domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)))
        return pmc__papi_failf(PAPI_EINVAL_DOM, "domain %#x includes neither user nor kernel mode",
                               (unsigned)*domain);
    if (!(*domain & PAPI_DOM_KERNEL))
        return PAPI_OK;

    const struct pmc_machine *machine_info = pmc__papi_get_machine();
    if (!machine_info)
        return PAPI_ESYS;
    if (*domain == PAPI_DOM_ALL)
        *domain = get_permitted_domains(machine_info);
    else if (machine_info->kernel_mode_problem)
        return pmc__papi_fail(PAPI_EPERM, machine_info->kernel_mode_problem);
    return PAPI_OK;
}

int pmc__papi_check_granularity(int granularity)
{
    if (granularity < PAPI_GRN_MIN || granularity > PAPI_GRN_MAX || granularity & (granularity - 1))
        return pmc__papi_failf(PAPI_EINVAL, "granularity %d is not a PAPI_GRN_ constant",
                               granularity);
    if (!(granularity & ALL_GRANULARITIES))
        return pmc__papi_fail(PAPI_ENOSUPP, "granularity PAPI_GRN_PROCG is not supported");
    return PAPI_OK;
}

static void set_default(int *setting, int *info_field, int value)
{
    pmc__papi_lock();
    WRITE_ONCE(*setting, value);
    *info_field = value;
    pmc__papi_unlock();
}

int PAPI_set_cmp_domain(int domain, int component)
{
    if (!pmc__papi_has_component(component))
        return pmc__papi_fail_component();

    int error = pmc__papi_resolve_domain(&domain);
    if (!error && component == COMPONENT_PERF_EVENT)
        set_default(&pmc__papi_default_domain, &infos->default_domain, domain);
    return error;
}

int PAPI_set_domain(int domain)
{
    return PAPI_set_cmp_domain(domain, 0);
}

int PAPI_set_cmp_granularity(int granularity, int component)
{
    if (!pmc__papi_has_component(component))
        return pmc__papi_fail_component();

    int error = pmc__papi_check_granularity(granularity);
    if (!error && component == COMPONENT_PERF_EVENT)
        set_default(&pmc__papi_default_granularity, &infos->default_granularity, granularity);
    return error;
}

int PAPI_set_granularity(int granularity)
{
    return PAPI_set_cmp_granularity(granularity, 0);
}
