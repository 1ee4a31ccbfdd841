/* PAPI_get_opt(), PAPI_set_opt(), and the functions that access a single option of a set. */
#include "addons/papi/trigger.h"
#include "addons/papi/user_events.h"

#include <sys/time.h>
#include <unistd.h>

static bool is_set_option(int option)
{
    return option == PAPI_DOMAIN || option == PAPI_GRANUL || option == PAPI_MULTIPLEX ||
           option == PAPI_INHERIT || option == PAPI_ATTACH || option == PAPI_DETACH ||
           option == PAPI_CPU_ATTACH;
}

/* Programs cast a pointer to a single member to the union type, so only that member is accessed. */
static int get_set_handle(int option, const PAPI_option_t *value)
{
    bool after_component = option == PAPI_DOMAIN || option == PAPI_GRANUL;

    return after_component ? value->domain.eventset : value->inherit.eventset;
}

static int fail_option(int option)
{
    if (option == PAPI_DATA_ADDRESS || option == PAPI_INSTR_ADDRESS)
        return pmc__papi_fail(PAPI_ENOSUPP, "counting in an address range is not supported");

    if (option == PAPI_PROFIL)
        return pmc__papi_fail(PAPI_ENOSUPP, "option PAPI_PROFIL is not supported; use PAPI_profil");
    return pmc__papi_failf(PAPI_EINVAL, "option %d is unknown, or is not valid in this call",
                           option);
}

static int apply_option(struct settings *settings, int option, const PAPI_option_t *value)
{
    switch (option) {
    case PAPI_DOMAIN:
        settings->domain = value->domain.domain;
        return pmc__papi_resolve_domain(&settings->domain);
    case PAPI_GRANUL:
        settings->granularity = value->granularity.granularity;
        return pmc__papi_check_granularity(settings->granularity);
    case PAPI_INHERIT:
        settings->inherit = value->inherit.inherit != PAPI_INHERIT_NONE;
        break;
    case PAPI_CPU_ATTACH:
        settings->cpu = (int)value->cpu.cpu_num;

        return settings->cpu >= 0
                   ? PAPI_OK
                   : pmc__papi_failf(PAPI_EINVAL, "cpu_num %u is too large", value->cpu.cpu_num);
    case PAPI_MULTIPLEX:
        if (settings->multiplex)
            return pmc__papi_fail(PAPI_EINVAL, "the event set is already multiplexed");
        settings->multiplex = true;
        return PAPI_OK;
    case PAPI_ATTACH:
        if (settings->attached)
            return pmc__papi_fail(PAPI_EINVAL, "the event set is already attached");
        settings->attached = true;
        settings->tid = value->attach.tid;
        return PAPI_OK;
    default:
        if (!settings->attached)
            return pmc__papi_fail(PAPI_EINVAL, "the event set is not attached");
        settings->attached = false;
        break;
    }
    if (!settings->attached)
        settings->tid = (unsigned long)gettid();
    return PAPI_OK;
}

static int set_eventset_option(int handle, int option, const PAPI_option_t *value)
{
    struct eventset *set = pmc__papi_find_set(handle, WITH_COMPONENT | STOPPED);

    if (!set)
        return pmc__papi_fail_set(handle);

    struct settings settings = set->settings;
    int error = apply_option(&settings, option, value);
    return error ? error : pmc__papi_rebuild_set(set, &settings);
}

static int set_poll_period(int ns)
{
    if (ns < 0)
        return pmc__papi_failf(PAPI_EINVAL, "PAPI_set_opt: the period of %d ns is negative", ns);
    if (ns > 0)
        WRITE_ONCE(pmc__papi_poll_ns, ns);
    return PAPI_OK;
}

static int load_user_events(const char *path)
{
    if (!path)
        return pmc__papi_fail(PAPI_EINVAL, "PAPI_set_opt: 'events_file' is NULL");

    int error = pmc__papi_load_user_events(path);
    return error ? pmc__papi_fail(error, pmc__papi_get_user_file_error()) : PAPI_OK;
}

int PAPI_set_opt(int option, PAPI_option_t *value)
{
    if (option != PAPI_DEBUG && !pmc__papi_is_initialized())
        return pmc__papi_fail_no_init();
    if (!value)
        return FAIL_NULL(value);
    if (is_set_option(option))
        return set_eventset_option(get_set_handle(option, value), option, value);

    switch (option) {
    case PAPI_DEBUG:
        return pmc__papi_set_debug(&value->debug);
    case PAPI_DEFDOM:
        return PAPI_set_cmp_domain(value->defdomain.domain, value->defdomain.def_cidx);
    case PAPI_DEFGRN:
        return PAPI_set_cmp_granularity(value->defgranularity.granularity,
                                        value->defgranularity.def_cidx);
    case PAPI_USER_EVENTS_FILE:
        return load_user_events(value->events_file);
    case PAPI_DEF_MPX_NS:
        return set_poll_period(value->multiplex.ns);
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
        return set_poll_period(value->itimer.ns);
    default:
        return fail_option(option);
    }
}

static int get_eventset_option(int handle, int option, PAPI_option_t *value)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    if (!set)
        return pmc__papi_fail_set(handle);

    if (option == PAPI_DOMAIN) {
        value->domain.domain = set->counted_domain ?: READ_ONCE(pmc__papi_default_domain);
        return PAPI_OK;
    }

    struct settings settings = pmc__papi_get_settings(set);
    switch (option) {
    case PAPI_GRANUL: /* a set that is attached to a CPU counts everything on it */
        value->granularity.granularity =
            settings.cpu != NO_CPU ? PAPI_GRN_SYS : settings.granularity;
        return PAPI_OK;
    case PAPI_INHERIT:
        value->inherit.inherit = settings.inherit;
        return PAPI_OK;
    case PAPI_CPU_ATTACH:
        value->cpu.cpu_num = settings.cpu == NO_CPU ? 0 : (unsigned)settings.cpu;
        return settings.cpu != NO_CPU;
    case PAPI_MULTIPLEX:
        value->multiplex.ns = READ_ONCE(pmc__papi_poll_ns);
        value->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
        return settings.multiplex;
    default:
        value->attach.tid = settings.attached ? settings.tid : 0;
        return settings.attached == (option == PAPI_ATTACH);
    }
}

static int check_info(const void *info)
{
    return info ? PAPI_OK : PAPI_ESYS;
}

/* Handles the options whose result is stored in *value. */
SLOW_PATH static int get_struct_option(int option, PAPI_option_t *value, int component)
{
    switch (option) {
    case PAPI_DEBUG:
        value->debug = pmc__papi_get_debug();
        return PAPI_OK;
    case PAPI_HWINFO:
        return check_info(value->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info());
    case PAPI_EXEINFO:
        return check_info(value->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info());
    case PAPI_SHLIBINFO:
        return check_info(value->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info());
    case PAPI_COMPONENTINFO:
        return check_info(value->cmp_info =
                              (PAPI_component_info_t *)PAPI_get_component_info(component));
    case PAPI_PRELOAD:
        value->preload = (PAPI_preload_info_t){"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
        return PAPI_OK;
    case PAPI_DEF_MPX_NS:
        value->multiplex.ns = READ_ONCE(pmc__papi_poll_ns);
        return PAPI_OK;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
        value->itimer =
            (PAPI_itimer_option_t){ITIMER_PROF, SIGPROF, READ_ONCE(pmc__papi_poll_ns), 0};
        return PAPI_OK;
    default:
        return fail_option(option);
    }
}

SLOW_PATH static int get_hardware_number(int option)
{
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();

    if (!hardware)
        return PAPI_ESYS;
    return option == PAPI_CLOCKRATE ? hardware->cpu_max_mhz : hardware->totalcpus;
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component)
{
    if (!pmc__papi_has_component(component) && option != PAPI_LIB_VERSION && option != PAPI_DEBUG)
        return pmc__papi_fail_component();
    if (value && is_set_option(option))
        return get_eventset_option(get_set_handle(option, value), option, value);
    switch (option) {
    case PAPI_LIB_VERSION:
        return PAPI_VERSION;
    case PAPI_DEFDOM:
        return READ_ONCE(pmc__papi_default_domain);
    case PAPI_DEFGRN:
        return READ_ONCE(pmc__papi_default_granularity);
    case PAPI_MAX_HWCTRS:
        return PAPI_num_cmp_hwctrs(component);
    case PAPI_MAX_MPX_CTRS:
        return PMC_MAX_EVENTS;
    case PAPI_CLOCKRATE:
    case PAPI_MAX_CPUS:
        return get_hardware_number(option);
    default:
        return value ? get_struct_option(option, value, component) : FAIL_NULL(value);
    }
}

int PAPI_get_opt(int option, PAPI_option_t *value)
{
    return PAPI_get_cmp_opt(option, value, 0);
}

int PAPI_attach(int handle, unsigned long tid)
{
    return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){.attach = {handle, tid}});
}

int PAPI_detach(int handle)
{
    return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){.attach.eventset = handle});
}

int PAPI_multiplex_init(void)
{
    return pmc__papi_is_initialized() ? PAPI_OK : pmc__papi_fail_no_init();
}

int PAPI_set_multiplex(int handle)
{
    return PAPI_set_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = handle});
}

int PAPI_get_multiplex(int handle)
{
    const struct eventset *set = pmc__papi_find_set(handle, ANY_STATE);

    return set ? set->settings.multiplex : pmc__papi_fail_set(handle);
}
