/* The PAPIF_ functions. Fortran passes every argument by reference, and passes the length of each
 * string after the last argument. */
#include "addons/papi/event.h"
#include "util/fortran_string.h"

#include <string.h>

/* Defines papif_NAME_, with aliases for -fno-underscoring and -fsecond-underscore. */
#define FORTRAN(name, ...)                                                                   \
    [[gnu::visibility("default")]] void papif_##name##_(__VA_ARGS__);                        \
    [[gnu::visibility("default")]] [[gnu::alias("papif_" #name "_")]] void papif_##name(     \
        __VA_ARGS__);                                                                        \
    [[gnu::visibility("default")]] [[gnu::alias("papif_" #name "_")]] void papif_##name##__( \
        __VA_ARGS__);                                                                        \
    void papif_##name##_(__VA_ARGS__)

/* Defines a subroutine with the given parameters that stores PAPI_NAME(arguments) in *result. */
#define WRAP(name, arguments, ...)                        \
    FORTRAN(name, __VA_ARGS__)                            \
    {                                                     \
        *result = (typeof(*result))PAPI_##name arguments; \
    }

/* The signatures that several subroutines share. */
#define WRAP_NO_ARGUMENTS(name, type) WRAP(name, (), typeof(type) *result)
#define WRAP_INT(name) WRAP(name, (*a), const int *a, int *result)
#define WRAP_TWO_INTS(name) WRAP(name, (*a, *b), const int *a, const int *b, int *result)
#define WRAP_SET_AND_VALUES(name) \
    WRAP(name, (*set, values), const int *set, long long *values, int *result)
#define WRAP_SET_AND_CODES(name) \
    WRAP(name, (*set, codes, *count), const int *set, int *codes, const int *count, int *result)
#define WRAP_RATE(name)                                                                            \
    WRAP(name, (*code, wall_s, cpu_s, events, rate), const int *code, float *wall_s, float *cpu_s, \
         long long *events, float *rate, int *result)

/* These do not use WRAP, because a compound literal for `copy` would be zeroed on each call. */
#define WRAP_SET_AND_STRING(name)                                                   \
    FORTRAN(name, const int *set, const char *string, int *result, length_t length) \
    {                                                                               \
        char copy[MAX_STRING_LENGTH + 1];                                           \
        *result = PAPI_##name(*set, to_c_string(copy, string, length));             \
    }

#define WRAP_STRING(name)                                           \
    FORTRAN(name, const char *string, int *result, length_t length) \
    {                                                               \
        char copy[MAX_STRING_LENGTH + 1];                           \
        *result = PAPI_##name(to_c_string(copy, string, length));   \
    }

static void to_fortran_string(char *buffer, length_t size, const char *string)
{
    size_t length = strnlen(string, size);

    memset(mempcpy(buffer, string, length), ' ', size - length);
}

/* A Fortran handle is an integer, so it is always 0 and refers to the last enumerated type. */
STATIC_TLS static void *device_type;

static void **select_device_type(int *handle)
{
    *handle = 0;
    return &device_type;
}

/* clang-format off */
WRAP_NO_ARGUMENTS(get_real_cyc, long long)
WRAP_NO_ARGUMENTS(get_real_nsec, long long)
WRAP_NO_ARGUMENTS(get_real_usec, long long)
WRAP_NO_ARGUMENTS(get_virt_cyc, long long)
WRAP_NO_ARGUMENTS(get_virt_nsec, long long)
WRAP_NO_ARGUMENTS(get_virt_usec, long long)
WRAP_NO_ARGUMENTS(hl_stop, int)
WRAP_NO_ARGUMENTS(is_initialized, int)
WRAP_NO_ARGUMENTS(multiplex_init, int)
WRAP_NO_ARGUMENTS(num_hwctrs, int)
WRAP_NO_ARGUMENTS(rate_stop, int)
WRAP_NO_ARGUMENTS(register_thread, int)
WRAP_NO_ARGUMENTS(thread_id, int)
WRAP_NO_ARGUMENTS(unregister_thread, int)

WRAP_INT(cleanup_eventset)
WRAP_INT(get_multiplex)
WRAP_INT(lock)
WRAP_INT(num_cmp_hwctrs)
WRAP_INT(num_events)
WRAP_INT(query_event)
WRAP_INT(reset)
WRAP_INT(set_debug)
WRAP_INT(set_domain)
WRAP_INT(set_granularity)
WRAP_INT(set_multiplex)
WRAP_INT(start)
WRAP_INT(unlock)

WRAP_TWO_INTS(add_event)
WRAP_TWO_INTS(assign_eventset_component)
WRAP_TWO_INTS(remove_event)
WRAP_TWO_INTS(set_cmp_domain)
WRAP_TWO_INTS(set_cmp_granularity)

WRAP_SET_AND_VALUES(accum)
WRAP_SET_AND_VALUES(read)
WRAP_SET_AND_VALUES(stop)
WRAP_SET_AND_VALUES(write)

WRAP_SET_AND_CODES(add_events)
WRAP_SET_AND_CODES(remove_events)

WRAP_SET_AND_STRING(add_named_event)
WRAP_SET_AND_STRING(remove_named_event)

WRAP_STRING(hl_read)
WRAP_STRING(hl_region_begin)
WRAP_STRING(hl_region_end)
WRAP_STRING(query_named_event)

WRAP_RATE(flips_rate)
WRAP_RATE(flops_rate)

WRAP(enum_dev_type, (*types, select_device_type(type)), const int *types, int *type, int *result)
WRAP(create_eventset, (set), int *set, int *result)
WRAP(destroy_eventset, (set), int *set, int *result)
WRAP(enum_event, (code, *modifier), int *code, const int *modifier, int *result)
WRAP(get_dmem_info, (memory), PAPI_dmem_info_t *memory, int *result)
WRAP(library_init, (*result), int *result)
WRAP(list_events, (*set, codes, count), const int *set, int *codes, int *count, int *result)
WRAP(read_ts, (*set, values, ticks), const int *set, long long *values, long long *ticks, int *result)
WRAP(state, (*set, flags), const int *set, int *flags, int *result)
WRAP(ipc, (wall_s, cpu_s, instructions, ipc),
     float *wall_s, float *cpu_s, long long *instructions, float *ipc, int *result)
WRAP(epc, (*code, wall_s, cpu_s, reference_cycles, cycles, events, epc),
     const int *code, float *wall_s, float *cpu_s, long long *reference_cycles, long long *cycles,
     long long *events, float *epc, int *result)

FORTRAN(shutdown, void)
/* clang-format on */
{
    PAPI_shutdown();
}

FORTRAN(perror, const char *prefix, length_t length)
{
    char copy[MAX_STRING_LENGTH + 1];

    PAPI_perror(to_c_string(copy, prefix, length));
}

static int (*fortran_get_id)(void);

static unsigned long get_thread_id(void)
{
    return (unsigned long)READ_ONCE(fortran_get_id)();
}

FORTRAN(thread_init, int (*get_id)(void), int *result)
{
    WRITE_ONCE(fortran_get_id, get_id);
    *result = PAPI_thread_init(get_thread_id);
}

FORTRAN(event_name_to_code, const char *name, int *code, int *result, length_t length)
{
    char copy[MAX_STRING_LENGTH + 1];

    *result = PAPI_event_name_to_code(to_c_string(copy, name, length), code);
}

FORTRAN(event_code_to_name, const int *code, char *name, int *result, length_t size)
{
    char string[PAPI_MAX_STR_LEN];

    string[0] = '\0';
    *result = PAPI_event_code_to_name(*code, string);
    to_fortran_string(name, size, string);
}

FORTRAN(get_event_info, const int *code, char *symbol, char *long_descr, char *short_descr,
        int *count, char *note, int *flags, int *result, length_t symbol_size, length_t long_size,
        length_t short_size, length_t note_size)
{
    PAPI_event_info_t info;

    *result = PAPI_get_event_info(*code, &info);
    if (*result != PAPI_OK)
        return;
    to_fortran_string(symbol, symbol_size, info.symbol);
    to_fortran_string(long_descr, long_size, info.long_descr);
    to_fortran_string(short_descr, short_size, info.short_descr);
    to_fortran_string(note, note_size, info.note);
    *count = (int)info.count;
    *flags = info.count > 0 && strcmp(info.derived, "NOT_DERIVED") != 0 ? PAPI_DERIVED : 0;
}

/* `option` selects the value of `set`, or the default, which PAPI_get_opt() returns directly. */
static int get_setting(int option, int default_option, int set, int *setting)
{
    PAPI_option_t value; /* not zeroed, because it is large */

    value.domain = (PAPI_domain_option_t){.eventset = set};
    int result = PAPI_get_opt(option, &value);
    if (result < 0)
        return result;
    *setting = option == default_option ? result : value.domain.domain;
    return PAPI_OK;
}

FORTRAN(get_domain, const int *set, int *domain, const int *option, int *result)
{
    *result = get_setting(*option, PAPI_DEFDOM, *set, domain);
}

FORTRAN(get_granularity, const int *set, int *granularity, const int *option, int *result)
{
    *result = get_setting(*option, PAPI_DEFGRN, *set, granularity);
}

FORTRAN(set_event_domain, const int *set, const int *domain, int *result)
{
    *result = PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, *set, *domain}});
}

FORTRAN(set_inherit, const int *, int *result)
{
    *result = pmc__papi_fail(PAPI_ENOSUPP, "PAPIF_set_inherit has no event set; use PAPI_set_opt");
}

FORTRAN(get_clockrate, int *mhz)
{
    *mhz = PAPI_get_opt(PAPI_CLOCKRATE, nullptr);
}

FORTRAN(get_preload, char *variable, int *result, length_t size)
{
    PAPI_option_t value = {};

    *result = PAPI_get_opt(PAPI_PRELOAD, &value);
    to_fortran_string(variable, size, value.preload.lib_preload_env);
}

FORTRAN(get_hardware_info, int *ncpu, int *nnodes, int *totalcpus, int *vendor, char *vendor_string,
        int *model, char *model_string, float *revision, float *mhz, length_t vendor_size,
        length_t model_size)
{
    static const PAPI_hw_info_t empty_info;
    const PAPI_hw_info_t *info = PAPI_get_hardware_info();

    if (!info)
        info = &empty_info;
    *ncpu = info->ncpu;
    *nnodes = info->nnodes;
    *totalcpus = info->totalcpus;
    *vendor = info->vendor;
    *model = info->model;
    *revision = info->revision;
    *mhz = info->mhz;
    to_fortran_string(vendor_string, vendor_size, info->vendor_string);
    to_fortran_string(model_string, model_size, info->model_string);
}

FORTRAN(get_exe_info, char *fullname, char *name, long long *text_start, long long *text_end,
        long long *data_start, long long *data_end, long long *bss_start, long long *bss_end,
        int *result, length_t fullname_size, length_t name_size)
{
    const PAPI_exe_info_t *info = PAPI_get_executable_info();

    *result = info ? PAPI_OK : PAPI_ENOINIT;
    if (!info)
        return;
    to_fortran_string(fullname, fullname_size, info->fullname);
    to_fortran_string(name, name_size, info->address_info.name);
    *text_start = (long long)(uintptr_t)info->address_info.text_start;
    *text_end = (long long)(uintptr_t)info->address_info.text_end;
    *data_start = (long long)(uintptr_t)info->address_info.data_start;
    *data_end = (long long)(uintptr_t)info->address_info.data_end;
    *bss_start = (long long)(uintptr_t)info->address_info.bss_start;
    *bss_end = (long long)(uintptr_t)info->address_info.bss_end;
}

/* PAPI also exports this misspelling. */
FORTRAN(unregster_thread, int *result)
{
    *result = PAPI_unregister_thread();
}

FORTRAN(get_dev_type_attr, const int *, const int *attribute, int *value, char *string, int *result,
        length_t size)
{
    bool is_string = *attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME ||
                     *attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
    const char *string_value = "";

    *result = PAPI_get_dev_type_attr(device_type, (PAPI_dev_type_attr_e)*attribute,
                                     is_string ? (void *)&string_value : value);
    if (is_string)
        to_fortran_string(string, size, string_value);
}

FORTRAN(get_dev_attr, const int *, const int *id, const int *attribute, int *value, char *string,
        int *result, length_t size)
{
    bool is_string = *attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME;
    const char *string_value = "";

    *result = PAPI_get_dev_attr(device_type, *id, (PAPI_dev_attr_e)*attribute,
                                is_string ? (void *)&string_value : value);
    if (is_string)
        to_fortran_string(string, size, string_value);
}

/* The symbols for compilers that use upper case. PAPI spells the last three in mixed case. */
#define ALIAS(suffix, name)       \
    [[gnu::visibility("default"), \
      gnu::alias("papif_" #name "_")]] typeof(papif_##name##_) PAPIF_##suffix;

/* clang-format off */
ALIAS(ACCUM, accum) ALIAS(ADD_EVENT, add_event) ALIAS(ADD_EVENTS, add_events)
ALIAS(ADD_NAMED_EVENT, add_named_event) ALIAS(ASSIGN_EVENTSET_COMPONENT, assign_eventset_component)
ALIAS(CLEANUP_EVENTSET, cleanup_eventset) ALIAS(CREATE_EVENTSET, create_eventset)
ALIAS(DESTROY_EVENTSET, destroy_eventset) ALIAS(ENUM_DEV_TYPE, enum_dev_type)
ALIAS(ENUM_EVENT, enum_event) ALIAS(EPC, epc) ALIAS(EVENT_CODE_TO_NAME, event_code_to_name)
ALIAS(EVENT_NAME_TO_CODE, event_name_to_code) ALIAS(FLIPS_RATE, flips_rate)
ALIAS(FLOPS_RATE, flops_rate) ALIAS(GET_CLOCKRATE, get_clockrate) ALIAS(GET_DEV_ATTR, get_dev_attr)
ALIAS(GET_DEV_TYPE_ATTR, get_dev_type_attr) ALIAS(GET_DMEM_INFO, get_dmem_info)
ALIAS(GET_DOMAIN, get_domain) ALIAS(GET_EVENT_INFO, get_event_info)
ALIAS(GET_EXE_INFO, get_exe_info) ALIAS(GET_GRANULARITY, get_granularity)
ALIAS(GET_HARDWARE_INFO, get_hardware_info) ALIAS(GET_MULTIPLEX, get_multiplex)
ALIAS(GET_PRELOAD, get_preload) ALIAS(GET_REAL_CYC, get_real_cyc)
ALIAS(GET_REAL_NSEC, get_real_nsec) ALIAS(GET_REAL_USEC, get_real_usec)
ALIAS(GET_VIRT_CYC, get_virt_cyc) ALIAS(GET_VIRT_USEC, get_virt_usec) ALIAS(HL_READ, hl_read)
ALIAS(HL_REGION_BEGIN, hl_region_begin) ALIAS(HL_REGION_END, hl_region_end) ALIAS(HL_STOP, hl_stop)
ALIAS(IPC, ipc) ALIAS(IS_INITIALIZED, is_initialized) ALIAS(LIBRARY_INIT, library_init)
ALIAS(LIST_EVENTS, list_events) ALIAS(LOCK, lock) ALIAS(MULTIPLEX_INIT, multiplex_init)
ALIAS(NUM_EVENTS, num_events) ALIAS(PERROR, perror) ALIAS(QUERY_EVENT, query_event)
ALIAS(QUERY_NAMED_EVENT, query_named_event) ALIAS(RATE_STOP, rate_stop) ALIAS(READ, read)
ALIAS(READ_TS, read_ts) ALIAS(REGISTER_THREAD, register_thread) ALIAS(REMOVE_EVENT, remove_event)
ALIAS(REMOVE_EVENTS, remove_events) ALIAS(REMOVE_NAMED_EVENT, remove_named_event)
ALIAS(RESET, reset) ALIAS(SET_CMP_DOMAIN, set_cmp_domain)
ALIAS(SET_CMP_GRANULARITY, set_cmp_granularity) ALIAS(SET_DEBUG, set_debug)
ALIAS(SET_DOMAIN, set_domain) ALIAS(SET_EVENT_DOMAIN, set_event_domain)
ALIAS(SET_GRANULARITY, set_granularity) ALIAS(SET_INHERIT, set_inherit)
ALIAS(SET_MULTIPLEX, set_multiplex) ALIAS(SHUTDOWN, shutdown) ALIAS(START, start)
ALIAS(STATE, state) ALIAS(STOP, stop) ALIAS(THREAD_ID, thread_id) ALIAS(THREAD_INIT, thread_init)
ALIAS(UNREGISTER_THREAD, unregister_thread) ALIAS(UNREGSTER_THREAD, unregster_thread)
ALIAS(WRITE, write) ALIAS(num_cmp_hwctrs, num_cmp_hwctrs) ALIAS(num_hwctrs, num_hwctrs)
ALIAS(unlock, unlock)
