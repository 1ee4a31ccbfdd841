/* The interface of PAPI 7, served by pmcapi: build with `pkg-config --cflags --libs pmcapi-papi`.
 * Its constants and struct layouts are those of PAPI 7.2. See pmcapi-papi(3). */
#ifndef PMCAPI_PAPI_H
#define PMCAPI_PAPI_H

/* Programs rely on papi.h to include these. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define long_long long long
#define u_long_long unsigned long long
typedef void *vptr_t;

#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024

#include "papi_devices.h"
#include "papi_machine.h"

/* ---- Initialisation and shutdown ---- */

#define PAPI_VERSION_NUMBER(a, b, c, d) ((a) << 24 | (b) << 16 | (c) << 8 | (d))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 255)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 255)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 255)
#define PAPI_VERSION_INCREMENT(version) ((version) & 255)
/* Build systems parse the next definition, and accept no spaces in the argument list. */
/* clang-format off */
#define PAPI_VERSION PAPI_VERSION_NUMBER(7,2,0,0)
/* clang-format on */
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

/* Bits of PAPI_is_initialized(). */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4

/* Takes the PAPI_VER_CURRENT of PAPI 7.2 or 7.3, and returns it. It may be called again, also in a
 * forked child. */
int PAPI_library_init(int version);
int PAPI_is_initialized(void);

/* Destroys every event set. No other thread may be inside the library. */
void PAPI_shutdown(void);

/* ---- Errors ---- */

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ESBSTR PAPI_ECMP
#define PAPI_ECLOST (-5) /* the values were written, but are estimates, or -1 if never counted */
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_PARTIAL (-28)
#define PAPI_NUM_ERRORS 29

/* Returns a static description of an error code, or NULL for an invalid code. */
char *PAPI_strerror(int code);
#define PAPI_descr_error(code) PAPI_strerror(code)

/* Prints this thread's last failure, with its cause and the fix. */
void PAPI_perror(const char *prefix);

/* The debug level: a failed call only returns its code, also prints it, or prints it and exits. */
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1
#define PAPI_VERB_ESTOP 2
int PAPI_set_debug(int level);

/* ---- Components. Index 0 is "perf_event", with the alias "perf_event_uncore". ---- */

#define PAPI_PMU_MAX 80

typedef struct {
    char name[PAPI_MAX_STR_LEN];
    char short_name[PAPI_MIN_STR_LEN];
    char description[PAPI_MAX_STR_LEN];
    char version[PAPI_MIN_STR_LEN];
    char support_version[PAPI_MIN_STR_LEN];
    char kernel_version[PAPI_MIN_STR_LEN];
    char disabled_reason[PAPI_HUGE_STR_LEN];
    int disabled; /* 0 or an error code */
    char partially_disabled_reason[PAPI_HUGE_STR_LEN];
    int partially_disabled; /* software events count, hardware events do not */
    int initialized;
    int CmpIdx;
    int num_cntrs, num_mpx_cntrs;
    int num_preset_events, num_native_events;
    int default_domain, available_domains;
    int default_granularity, available_granularities;
    int hardware_intr_sig;
    int component_type;
    char *pmu_names[PAPI_PMU_MAX];
    int reserved[8];
    unsigned hardware_intr : 1, precise_intr : 1, posix1b_timers : 1;
    unsigned kernel_profile : 1, kernel_multiplex : 1;
    unsigned fast_counter_read : 1, fast_real_timer : 1, fast_virtual_timer : 1;
    unsigned attach : 1, attach_must_ptrace : 1, cntr_umasks : 1, cpu : 1, inherit : 1;
    unsigned reserved_bits : 19;
} PAPI_component_info_t;

int PAPI_num_components(void);
const PAPI_component_info_t *PAPI_get_component_info(int component);
int PAPI_get_component_index(const char *name);
int PAPI_num_cmp_hwctrs(int component);
int PAPI_num_hwctrs(void);

/* Only before PAPI_library_init. */
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char *name);

/* ---- Events ---- */

/* The code of a native event is valid until the process exits. `name` needs PAPI_MAX_STR_LEN bytes.
 */
int PAPI_event_name_to_code(const char *name, int *code);
int PAPI_event_code_to_name(int code, char *name);

/* These return PAPI_OK only if the event could be opened. */
int PAPI_query_event(int code);
int PAPI_query_named_event(const char *name);

int PAPI_get_event_component(int code);
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)

/* Modifiers, which select the next event of an enumeration. */
enum {
    PAPI_ENUM_EVENTS,
    PAPI_ENUM_FIRST,
    PAPI_PRESET_ENUM_FIRST_COMP,
    PAPI_PRESET_ENUM_AVAIL,
    PAPI_PRESET_ENUM_MSC,
    PAPI_PRESET_ENUM_INS,
    PAPI_PRESET_ENUM_IDL,
    PAPI_PRESET_ENUM_BR,
    PAPI_PRESET_ENUM_CND,
    PAPI_PRESET_ENUM_MEM,
    PAPI_PRESET_ENUM_CACH,
    PAPI_PRESET_ENUM_L1,
    PAPI_PRESET_ENUM_L2,
    PAPI_PRESET_ENUM_L3,
    PAPI_PRESET_ENUM_TLB,
    PAPI_PRESET_ENUM_FP,
    PAPI_PRESET_ENUM_CPU,
    PAPI_PRESET_ENUM_CPU_AVAIL,
    PAPI_NTV_ENUM_UMASKS,
    PAPI_NTV_ENUM_UMASK_COMBOS,
    PAPI_NTV_ENUM_IARR,
    PAPI_NTV_ENUM_DARR,
    PAPI_NTV_ENUM_OPCM,
    PAPI_NTV_ENUM_IEAR,
    PAPI_NTV_ENUM_DEAR,
    PAPI_NTV_ENUM_GROUPS
};
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS
#define PAPI_NTV_GROUP_AND_MASK 0xff0000
#define PAPI_NTV_GROUP_SHIFT 16

/* Replaces *code by the next preset or native event. Returns PAPI_ENOEVNT at the end of the list.
 */
int PAPI_enum_event(int *code, int which);
int PAPI_enum_cmp_event(int *code, int which, int component);

/* Bits of event_type. */
#define PAPI_PRESET_BIT_MSC (1 << PAPI_PRESET_ENUM_MSC)
#define PAPI_PRESET_BIT_INS (1 << PAPI_PRESET_ENUM_INS)
#define PAPI_PRESET_BIT_IDL (1 << PAPI_PRESET_ENUM_IDL)
#define PAPI_PRESET_BIT_BR (1 << PAPI_PRESET_ENUM_BR)
#define PAPI_PRESET_BIT_CND (1 << PAPI_PRESET_ENUM_CND)
#define PAPI_PRESET_BIT_MEM (1 << PAPI_PRESET_ENUM_MEM)
#define PAPI_PRESET_BIT_CACH (1 << PAPI_PRESET_ENUM_CACH)
#define PAPI_PRESET_BIT_L1 (1 << PAPI_PRESET_ENUM_L1)
#define PAPI_PRESET_BIT_L2 (1 << PAPI_PRESET_ENUM_L2)
#define PAPI_PRESET_BIT_L3 (1 << PAPI_PRESET_ENUM_L3)
#define PAPI_PRESET_BIT_TLB (1 << PAPI_PRESET_ENUM_TLB)
#define PAPI_PRESET_BIT_FP (1 << PAPI_PRESET_ENUM_FP)

/* pmcapi reports the first value of each enumeration, but ABSOLUTE and POINT for a gauge. */
enum { PAPI_LOCATION_CORE, PAPI_LOCATION_CPU, PAPI_LOCATION_PACKAGE, PAPI_LOCATION_UNCORE };
enum { PAPI_DATATYPE_INT64, PAPI_DATATYPE_UINT64, PAPI_DATATYPE_FP64, PAPI_DATATYPE_BIT64 };
enum { PAPI_VALUETYPE_RUNNING_SUM, PAPI_VALUETYPE_ABSOLUTE };
enum {
    PAPI_TIMESCOPE_SINCE_START,
    PAPI_TIMESCOPE_SINCE_LAST,
    PAPI_TIMESCOPE_UNTIL_NEXT,
    PAPI_TIMESCOPE_POINT
};
enum {
    PAPI_UPDATETYPE_ARBITRARY,
    PAPI_UPDATETYPE_PUSH,
    PAPI_UPDATETYPE_PULL,
    PAPI_UPDATETYPE_FIXEDFREQ
};

#define PAPI_DERIVED 1
#define PAPI_MAX_INFO_TERMS 12
#define PAPI_MAX_COMP_QUALS 8

typedef struct {
    unsigned event_code;
    char symbol[PAPI_HUGE_STR_LEN];
    char short_descr[PAPI_MIN_STR_LEN];
    char long_descr[PAPI_HUGE_STR_LEN];
    int component_index;
    char units[PAPI_MIN_STR_LEN];
    int location, data_type, value_type, timescope, update_type, update_freq;
    unsigned count; /* the native events in a preset; 0 if it cannot be counted here */
    unsigned event_type;
    char derived[PAPI_MIN_STR_LEN];
    char postfix[PAPI_2MAX_STR_LEN];
    unsigned code[PAPI_MAX_INFO_TERMS];
    char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
    char note[PAPI_HUGE_STR_LEN]; /* why a preset cannot be counted */
    int num_quals;                /* always 0 */
    char quals[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
    char quals_descrs[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
} PAPI_event_info_t;

int PAPI_get_event_info(int code, PAPI_event_info_t *info);

/* ---- Event sets. One thread changes a set at a time; it counts the thread that starts it. ---- */

#define PAPI_NULL (-1)
#define PAPI_INIT_SLOTS 64

/* *set must be PAPI_NULL. Handles are not reused. */
int PAPI_create_eventset(int *set);

/* Cleanup resets a stopped set to its initial state. Destroy requires an empty set. */
int PAPI_cleanup_eventset(int set);
int PAPI_destroy_eventset(int *set);

int PAPI_assign_eventset_component(int set, int component);
int PAPI_get_eventset_component(int set);

int PAPI_add_event(int set, int code);
int PAPI_add_named_event(int set, const char *name);
int PAPI_remove_event(int set, int code);
int PAPI_remove_named_event(int set, const char *name);

/* A positive result is the number of events that succeeded before one failed. */
int PAPI_add_events(int set, int *codes, int count);
int PAPI_remove_events(int set, int *codes, int count);

int PAPI_num_events(int set);

/* *count is the capacity of `codes`, and becomes the size of the set. Safe in an overflow handler.
 */
int PAPI_list_events(int set, int *codes, int *count);

/* `values` has an element for each event of the set. PAPI_read is safe in an overflow handler. */
int PAPI_start(int set);
int PAPI_read(int set, long long *values);
int PAPI_read_ts(int set, long long *values, long long *real_cyc);
int PAPI_accum(int set, long long *values);
int PAPI_reset(int set);
int PAPI_stop(int set, long long *values);

/* Only zeros can be written. */
int PAPI_write(int set, long long *values);

#define PAPI_STOPPED 1
#define PAPI_RUNNING 2
#define PAPI_PAUSED 4
#define PAPI_NOT_INIT 8
#define PAPI_OVERFLOWING 16
#define PAPI_PROFILING 32
#define PAPI_MULTIPLEXING 64
#define PAPI_ATTACHED 128
#define PAPI_CPU_ATTACHED 256
int PAPI_state(int set, int *bits);

/* ---- Domain and granularity ---- */

/* A domain selects processor modes. It must include USER or KERNEL. ALL means the permitted modes.
 */
#define PAPI_DOM_USER 1
#define PAPI_DOM_KERNEL 2
#define PAPI_DOM_OTHER 4
#define PAPI_DOM_SUPERVISOR 8
#define PAPI_DOM_ALL 15
#define PAPI_DOM_MIN PAPI_DOM_USER
#define PAPI_DOM_MAX PAPI_DOM_ALL
#define PAPI_DOM_HWSPEC 0x80000000

#define PAPI_GRN_THR 1      /* the scope "thread" */
#define PAPI_GRN_PROC 2     /* "process" */
#define PAPI_GRN_PROCG 4    /* not supported */
#define PAPI_GRN_SYS 8      /* "cpu:N": the attached CPU, else the current one */
#define PAPI_GRN_SYS_CPU 16 /* "system" */
#define PAPI_GRN_MIN PAPI_GRN_THR
#define PAPI_GRN_MAX PAPI_GRN_SYS_CPU

/* These set the defaults that a set receives when its component is assigned. */
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);

int PAPI_attach(int set, unsigned long tid);
int PAPI_detach(int set);

int PAPI_multiplex_init(void);
int PAPI_set_multiplex(int set);
int PAPI_get_multiplex(int set);

/* ---- Options, each with the member of PAPI_option_t that it uses ---- */

#define PAPI_DETACH 1            /* attach */
#define PAPI_DEBUG 2             /* debug */
#define PAPI_MULTIPLEX 3         /* multiplex */
#define PAPI_DEFDOM 4            /* defdomain */
#define PAPI_DOMAIN 5            /* domain */
#define PAPI_DEFGRN 6            /* defgranularity */
#define PAPI_GRANUL 7            /* granularity */
#define PAPI_DEF_MPX_NS 8        /* multiplex */
#define PAPI_MAX_MPX_CTRS 11     /* none */
#define PAPI_PROFIL 12           /* not supported */
#define PAPI_PRELOAD 13          /* preload */
#define PAPI_CLOCKRATE 14        /* none */
#define PAPI_MAX_HWCTRS 15       /* none */
#define PAPI_HWINFO 16           /* hw_info */
#define PAPI_EXEINFO 17          /* exe_info */
#define PAPI_MAX_CPUS 18         /* none */
#define PAPI_ATTACH 19           /* attach */
#define PAPI_SHLIBINFO 20        /* shlib_info */
#define PAPI_LIB_VERSION 21      /* none */
#define PAPI_COMPONENTINFO 22    /* cmp_info */
#define PAPI_DATA_ADDRESS 23     /* not supported */
#define PAPI_INSTR_ADDRESS 24    /* not supported */
#define PAPI_DEF_ITIMER 25       /* itimer */
#define PAPI_DEF_ITIMER_NS 26    /* itimer */
#define PAPI_CPU_ATTACH 27       /* cpu */
#define PAPI_INHERIT 28          /* inherit */
#define PAPI_USER_EVENTS_FILE 29 /* events_file; no other thread may be inside the library */

#define PAPI_INHERIT_NONE 0
#define PAPI_INHERIT_ALL 1
#define PAPI_MULTIPLEX_DEFAULT 0
#define PAPI_MULTIPLEX_FORCE_SW 1

typedef int (*PAPI_debug_handler_t)(int code);
typedef char *PAPI_user_defined_events_file_t;

typedef struct {
    int eventset;
    unsigned long tid;
} PAPI_attach_option_t;

typedef struct {
    int eventset;
    unsigned cpu_num;
} PAPI_cpu_option_t;

typedef struct {
    int eventset, inherit;
} PAPI_inherit_option_t;

typedef struct {
    int def_cidx, eventset, domain;
} PAPI_domain_option_t;

typedef struct {
    int def_cidx, eventset, granularity;
} PAPI_granularity_option_t;

typedef struct {
    int eventset, ns, flags;
} PAPI_multiplex_option_t;

typedef struct {
    int itimer_num, itimer_sig, ns, flags;
} PAPI_itimer_option_t;

typedef struct {
    int timer_sig, timer_num, timer_us;
} PAPI_mpx_info_t;

typedef struct {
    int level;
    PAPI_debug_handler_t handler; /* called instead of printing the error */
} PAPI_debug_option_t;

typedef struct {
    char lib_preload_env[PAPI_MAX_STR_LEN], lib_preload_sep;
    char lib_dir_env[PAPI_MAX_STR_LEN], lib_dir_sep;
} PAPI_preload_info_t;

typedef struct {
    int eventset;
    vptr_t start, end;
    int start_off, end_off;
} PAPI_addr_range_option_t;

typedef union {
    PAPI_preload_info_t preload; /* the largest member is first, so {0} clears the union */
    PAPI_attach_option_t attach;
    PAPI_cpu_option_t cpu;
    PAPI_inherit_option_t inherit;
    PAPI_domain_option_t domain, defdomain;
    PAPI_granularity_option_t granularity, defgranularity;
    PAPI_multiplex_option_t multiplex;
    PAPI_itimer_option_t itimer;
    PAPI_debug_option_t debug;
    PAPI_addr_range_option_t addr;
    PAPI_user_defined_events_file_t events_file;
    PAPI_component_info_t *cmp_info;
    PAPI_exe_info_t *exe_info;
    PAPI_hw_info_t *hw_info;
    PAPI_shlib_info_t *shlib_info;
} PAPI_option_t;

/* The value of a numeric or boolean option is the return value. */
int PAPI_get_opt(int option, PAPI_option_t *value);
int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component);
int PAPI_set_opt(int option, PAPI_option_t *value);

/* ---- Overflow and profiles ---- */

#define PAPI_OVERFLOW_FORCE_SW 0x40 /* poll the count on a timer; works for any event */
#define PAPI_OVERFLOW_HARDWARE 0x80

/* Runs in a signal handler. Bit i of `vector` stands for the set's event i. */
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long vector, void *context);

/* A threshold of 0 disables the handler. */
int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler);
int PAPI_get_overflow_event_index(int set, long long vector, int *indices, int *count);

#define PAPI_PROFIL_POSIX 0
#define PAPI_PROFIL_RANDOM 0x1
#define PAPI_PROFIL_WEIGHTED 0x2
#define PAPI_PROFIL_COMPRESS 0x4
#define PAPI_PROFIL_BUCKET_16 0x8
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_BUCKETS 0x38
#define PAPI_PROFIL_FORCE_SW 0x40
#define PAPI_PROFIL_DATA_EAR 0x80  /* not supported */
#define PAPI_PROFIL_INST_EAR 0x100 /* not supported */

/* An address is counted in bucket (address - pr_off) * pr_scale / 131072 of pr_base. A histogram
 * with pr_off 0 and pr_scale 2 counts the addresses that are in no other histogram. */
typedef struct {
    void *pr_base;
    unsigned pr_size; /* bytes */
    vptr_t pr_off;
    unsigned pr_scale;
} PAPI_sprofil_t;

/* The buckets must stay valid while the set runs. */
int PAPI_sprofil(PAPI_sprofil_t *histograms, int count, int set, int code, int threshold,
                 int flags);
int PAPI_profil(void *buckets, unsigned bytes, vptr_t offset, unsigned scale, int set, int code,
                int threshold, int flags);

/* ---- Threads. Counting does not require these functions. ---- */

typedef unsigned long PAPI_thread_id_t;

int PAPI_thread_init(unsigned long (*identify)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);

/* Also destroys the stopped sets that this thread created. */
int PAPI_unregister_thread(void);
int PAPI_list_threads(unsigned long *ids, int *count);

#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_TLS_HIGH_LEVEL 2
#define PAPI_NUM_TLS 3
#define PAPI_TLS_USR1 PAPI_USR1_TLS
#define PAPI_TLS_USR2 PAPI_USR2_TLS
#define PAPI_TLS_NUM PAPI_NUM_TLS

/* With this in the tag, PAPI_get_thr_specific fills a PAPI_all_thr_spec_t. */
#define PAPI_TLS_ALL_THREADS 16

typedef struct {
    int num; /* the capacity of both arrays; becomes the number of threads */
    PAPI_thread_id_t *id;
    void **data;
} PAPI_all_thr_spec_t;

int PAPI_set_thr_specific(int tag, void *data);
int PAPI_get_thr_specific(int tag, void **data);

#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_NUM_LOCK 2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK
#define PAPI_LOCK_NUM PAPI_NUM_LOCK

int PAPI_lock(int lock);
int PAPI_unlock(int lock);

/* ---- Wall time and the thread's CPU time. "cyc" are ticks of constant rate. ---- */

long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_real_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);
long long PAPI_get_virt_cyc(void);

/* ---- Rates since this thread's previous call; the first gives zeros. They need no init. ---- */

int PAPI_flips_rate(int code, float *wall_s, float *cpu_s, long long *instructions, float *mflips);
int PAPI_flops_rate(int code, float *wall_s, float *cpu_s, long long *operations, float *mflops);
int PAPI_ipc(float *wall_s, float *cpu_s, long long *instructions, float *ipc);
int PAPI_epc(int code, float *wall_s, float *cpu_s, long long *reference_cycles, long long *cycles,
             long long *events, float *epc);
int PAPI_rate_stop(void);

/* ---- Regions, which count PAPI_EVENTS and report at exit. They need no init. ---- */

int PAPI_hl_region_begin(const char *name);
int PAPI_hl_read(const char *name);
int PAPI_hl_region_end(const char *name);
int PAPI_hl_stop(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
