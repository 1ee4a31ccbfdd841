/* Describes and enumerates events, and reports what this machine can count. */
#ifndef PMCAPI_EVENT_H
#define PMCAPI_EVENT_H

#include <pmcapi/base.h>

PMC_BEGIN_DECLS

enum pmc_event_flag {
    PMC_EVENT_NO_SYSCALL = 1 << 0,  /* the counted thread usually needs no system call to read it */
    PMC_EVENT_PER_PACKAGE = 1 << 1, /* counts a package or a part of one, whoever runs there */
    PMC_EVENT_PRESET = 1 << 2,      /* a sum of native events, given by `formula` */
    PMC_EVENT_VALIDATED = 1 << 3,   /* the preset was tested with a known count on this CPU model */
    PMC_EVENT_HARDWARE = 1 << 4,    /* needs counters of a core's PMU */
    PMC_EVENT_GAUGE = 1 << 5,       /* a level at the read, never subtracted or summed over time */
    PMC_EVENT_NOT_ADDITIVE = 1 << 6, /* a gauge whose CPUs, packages or devices give a maximum */
    PMC_EVENT_PER_PROCESS = 1 << 7,  /* covers the whole process, whichever thread reads it */
    PMC_EVENT_PER_DEVICE = 1 << 8,   /* covers whole GPUs, whoever uses them */
    PMC_EVENT_PER_HOST = 1 << 9      /* covers the whole host */
};

/* Only the library allocates this struct, so fields may be appended. Strings are never NULL unless
 * stated otherwise. */
struct pmc_event_info {
    const char *name; /* as requested */
    /* For display: `name` plus any non-default modes and component, as in "page-faults:u", and the
     * extent of a value that covers more than the scope, as in "energy-pkg (socket-wide)". */
    const char *label;
    const char *canonical;     /* the portable name where there is one, else the native one */
    const char *description;   /* may be "" */
    const char *unit;          /* "count", "ns", "bytes", "nJ", "mW", "Hz" or "mdegC" */
    const char *formula;       /* the definition of a preset; otherwise "" */
    const char *component;     /* the component that counts it; "" if none can */
    const char *modes;         /* the modes counted: "u", "k" or "uk"; "" if unavailable */
    const char *reason;        /* why it cannot be counted here, with the fix; NULL if it can */
    unsigned flags;            /* enum pmc_event_flag */
    const char *encoding;      /* one line for each counter; NULL except from pmc_event_describe */
    uint64_t update_period_ns; /* of a sensor that updates slowly; otherwise 0 */
};

struct pmc_set_opts;

/* Describes one event, and tests whether it can be counted by adding it to a set created with
 * `opts`, which may be NULL. An unavailable event is not an error: `reason` gives the cause.
 * Returns PMC_ENAME if no event has the name. The caller owns *info. */
PMC_API int pmc_event_describe(struct pmc_event_info **info, const char *name,
                               const struct pmc_set_opts *opts);

/* Frees the result of pmc_event_describe. `info` may be NULL. */
PMC_API void pmc_event_info_destroy(struct pmc_event_info *info);

enum pmc_event_kind {
    PMC_EVENTS_PORTABLE = 1 << 0,   /* perf's generic names, presets, memory traffic and energy */
    PMC_EVENTS_NATIVE = 1 << 1,     /* from sysfs and libpfm4, one for each unit mask */
    PMC_EVENTS_TRACEPOINTS = 1 << 2 /* those that this user can see in tracefs */
};

/* One enumerated event name. No string is NULL. */
struct pmc_event_entry {
    const char *name;
    const char *aliases;     /* comma-separated perf and PAPI aliases; may be "" */
    const char *description; /* may be "" */
    const char *unit;
    enum pmc_event_kind kind;
};

/* `entry` is valid only during the call. The callback may call the library. A non-zero result ends
 * the enumeration. */
typedef int pmc_event_fn(const struct pmc_event_entry *entry, void *user);

/* Calls `visit` for every name of the given kinds, whether or not it can be counted; no counter is
 * opened. Returns 0, an error, or the non-zero result of `visit`. Like every function in this
 * header, it is thread-safe. */
PMC_API int pmc_event_enumerate(unsigned kinds, pmc_event_fn *visit, void *user);

struct pmc_component_state {
    const char *name;
    int works;         /* for this user */
    const char *state; /* one line: what it counts here, or why it is unusable and the fix */
};

#define PMC_PARANOID_UNKNOWN (-99)

/* What this user can count on this machine. Only the library allocates this struct. An unknown
 * string is "", and an unknown number is 0. Each `_problem` field gives the cause and the fix, or
 * is NULL if the operation works. */
struct pmc_machine {
    const char *cpu_vendor;
    const char *cpu_name;
    unsigned cpu_family, cpu_model, cpu_stepping; /* on Arm: architecture, part and revision */
    unsigned min_mhz, max_mhz;
    int is_virtual;                /* the CPU reports that it runs under a hypervisor */
    const char *pmus;              /* comma-separated core PMUs; several on a hybrid CPU */
    const char *presets;           /* the CPU's preset tables; "" if it has only generic events */
    unsigned counters;             /* hardware events that fit at the same time, including cycles */
    int paranoid;                  /* kernel.perf_event_paranoid, or PMC_PARANOID_UNKNOWN */
    const char *hardware_problem;  /* counting hardware events */
    const char *user_read_problem; /* reading them with no system call */
    const char *kernel_mode_problem;              /* counting in kernel mode */
    const char *cpu_scope_problem;                /* counting whole CPUs and packages */
    const struct pmc_component_state *components; /* fastest first */
    size_t component_count;
};

/* Probes the machine by briefly opening counters. The caller owns *machine. */
PMC_API int pmc_machine_describe(struct pmc_machine **machine);
PMC_API void pmc_machine_destroy(struct pmc_machine *machine);

PMC_END_DECLS

#endif
