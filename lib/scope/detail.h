/* The internals of a scope, for lib/scope and for breakdowns. */
#ifndef PMC_LIB_SCOPE_DETAIL_H
#define PMC_LIB_SCOPE_DETAIL_H

#include "scope/scope.h"
#include "topology/topology.h"
#include "util/owned_file.h"

constexpr size_t COMMAND_SIZE = 16;

enum name_state : char { NAME_UNSET, NAME_BEING_SET, NAME_SET };

struct thread {
    pid_t pid, tid;
    bool with_descendants;      /* specified as "tid:N+" */
    enum name_state name_state; /* of `command`; accessed atomically */
    char command[COMMAND_SIZE];
};

struct thread_list {
    struct thread *items;
    size_t count, capacity;
};

struct scope_detail {
    /* The CPUs of a SCOPE_CPUS scope, or with `by_cpu` all online CPUs; otherwise null. */
    hwloc_bitmap_t cpus;
    struct thread_list processes; /* the main thread of each */
    struct thread_list threads;   /* sorted by tid */

    /* Set when `cpus` is derived from it, so that a CPU that goes offline later stays in its
     * topology objects in a breakdown. */
    const struct topology *topology;

    /* `can_gain_cpus` is set if the specification may also cover offline CPUs. If one is offline,
     * `online_file` is the kernel's list of online CPUs, and `online_list` its initial contents. */
    bool can_gain_cpus;
    struct owned_file online_file;
    char *online_list;

    /* The CPUs of the packages that a scope of threads may run on, and the thread whose affinity
     * was used. They are cached so that every event of a PMU gets the same targets. */
    hwloc_bitmap_t packages;
    pid_t packages_tid;
};

int pmc__thread_list_append(struct thread_list *list, struct thread thread);

/* Sorts by tid, and removes duplicates. */
void pmc__thread_list_sort(struct thread_list *list);

/* Returns null if `tid` is not in the list, which must be sorted. */
struct thread *pmc__thread_list_find(const struct thread_list *list, pid_t tid);

/* Sets `thread` to `tid` and its process ID, from /proc. */
int pmc__thread_read_ids(pid_t tid, struct thread *thread);

/* Gets the thread's name as of the first call, or "" if it had exited by then. Names are read on
 * demand because reading all of them would add a third to the cost of an attach. Thread-safe. */
void pmc__thread_get_name(struct thread *thread, char name[COMMAND_SIZE]);

/* Reads /proc/`pid`/task/`tid`/`file` as a string, which is "" on failure. Returns 0 or errno. */
int pmc__read_task_file(char *buffer, size_t size, pid_t pid, pid_t tid, const char *file);

/* Returns when every thread creation that one of `threads` had begun before the call has completed,
 * or after a timeout. */
[[nodiscard]] int pmc__wait_for_thread_creation(const struct thread_list *threads);

/* Lists the threads of a SCOPE_PROCESSES scope again, and reports whether any was not in the
 * previous list. Other kinds do not change. Returns PMC_ETARGET if no thread is left. */
[[nodiscard]] int pmc__scope_refresh(struct scope *scope, bool *has_new_threads);

/* Finds the cgroup whose path is the first `length` bytes of `name`, with or without the mount
 * point. The caller frees *directory. */
[[nodiscard]] int pmc__find_cgroup(char **directory, const char *name, size_t length);

/* Call it after `cpus` is complete, to enable pmc__scope_has_unmonitored_cpus(). */
int pmc__scope_watch_online(struct scope_detail *detail);

/* Opens `online_file` again if the host program has closed it. */
[[nodiscard]] int pmc__scope_reopen_online_file(struct scope_detail *detail);

/* Gets the topology that the scope was parsed with or, if it needed none, the current one. */
int pmc__scope_get_topology(const struct scope *scope, const struct topology **topology);

#endif
