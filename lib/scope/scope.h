/* A scope specifies what to measure. It is parsed from a string, and resolved to threads and CPUs.
 */
#ifndef PMC_LIB_SCOPE_SCOPE_H
#define PMC_LIB_SCOPE_SCOPE_H

#include <stddef.h>
#include <sys/types.h>

struct hwloc_bitmap_s;

/* What one instance of a counter covers. */
enum counter_domain : unsigned char {
    DOMAIN_TASK,    /* a thread, or whatever runs on one CPU */
    DOMAIN_PACKAGE, /* a package or a part of one, regardless of the thread that runs there */
};

enum scope_kind : unsigned char {
    SCOPE_THREAD,    /* the thread that calls start */
    SCOPE_TIDS,      /* the listed threads, and with "+" their later descendants */
    SCOPE_PROCESSES, /* every thread, and threads and children that are created later */
    SCOPE_COMMANDS,  /* the commands that the starting thread launches, each from its exec */
    SCOPE_CPUS       /* everything that runs on some CPUs */
};

/* Where one counter is opened. */
struct target {
    pid_t pid; /* the process of `tid`; 0 with a `tid` of 0, and -1 with -1 */
    pid_t tid; /* 0 is the calling thread, -1 is whatever runs on `cpu` */
    int cpu;   /* OS number; -1 is wherever `tid` runs */
    bool inherit;
    bool from_exec; /* the kernel enables it at exec; start does not */
    /* With a `tid` of -1: the directory of the cgroup to which the count is limited, or null. The
     * counter's times advance only while that cgroup runs on `cpu`. */
    const char *cgroup;
};

struct scope {
    enum scope_kind kind;
    bool by_cpu;       /* a thread has one target for each CPU */
    bool is_inherited; /* threads and children inherit the counters of some target */
    char *spec;        /* the specification, for error messages */
    char *cgroup;      /* the directory of the cgroup to which SCOPE_CPUS is limited, or null */
    struct scope_detail *detail; /* private */
};

/* A null `spec` means "thread", which uses neither hwloc nor the file system. */
[[nodiscard]] int pmc__scope_parse(struct scope *scope, const char *spec, bool by_cpu);
void pmc__scope_free(struct scope *scope);

/* Gives each thread one target for each online CPU, as `by_cpu` does, but without loading the
 * topology if sysfs lists those CPUs. Not for SCOPE_CPUS. */
[[nodiscard]] int pmc__scope_bind_to_cpus(struct scope *scope);

struct attach_callbacks {
    int (*open)(void *context);    /* opens on every target; PMC_ETARGET if a thread has exited */
    bool (*verify)(void *context); /* false if the open counters are unusable; may be null */
    void (*close)(void *context);  /* undoes a complete or partial open */
};

/* Calls `open`. For a scope of running threads it lists them first, and closes and retries until no
 * thread was created or exited meanwhile. After an error the caller must close what is open. */
[[nodiscard]] int pmc__scope_attach(struct scope *scope, const struct attach_callbacks *callbacks,
                                    void *context);

/* Whether a CPU that belongs to a SCOPE_CPUS scope, but has no target, may have come online. It is
 * also true if the program has closed the descriptor that tells. It is async-signal-safe, and makes
 * system calls only if a CPU was offline when the scope was parsed. */
bool pmc__scope_has_unmonitored_cpus(const struct scope *scope);

/* Where to open a counter of `domain` that counts on `cpus` (null for any), as of the last listing.
 * The list is empty if the scope has none of those CPUs. Equal arguments always give the same list.
 * The caller frees *targets. */
[[nodiscard]] int pmc__scope_list_targets(const struct scope *scope, enum counter_domain domain,
                                          const struct hwloc_bitmap_s *cpus,
                                          struct target **targets, size_t *count);

/* For a DOMAIN_PACKAGE counter on `cpus`: if its targets cover more than the scope, sets
 * *level_name to the name of the topology level whose objects they cover, and otherwise to null. */
[[nodiscard]] int pmc__scope_get_wider_level(const struct scope *scope,
                                             const struct hwloc_bitmap_s *cpus,
                                             const char **level_name);

#endif
