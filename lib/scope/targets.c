/* Lists the threads and CPUs on which the counters of a scope are opened. */
#include "scope/detail.h"

#include "util/error.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

constexpr size_t MAX_CPUS = 8192; /* the largest CONFIG_NR_CPUS */

static const struct thread calling_thread = {};
static const struct thread any_thread = {.pid = -1, .tid = -1};

static bool is_caller_scope(const struct scope *scope)
{
    return scope->kind == SCOPE_THREAD || scope->kind == SCOPE_COMMANDS;
}

static const struct thread *get_threads(const struct scope *scope, size_t *count)
{
    *count = 1;
    if (is_caller_scope(scope))
        return &calling_thread;
    if (scope->kind == SCOPE_CPUS)
        return &any_thread;
    *count = scope->detail->threads.count;
    return scope->detail->threads.items;
}

/* Builds one target for each thread on each of `cpus`, or one unbound target if `cpus` is null. */
static int build_targets(const struct scope *scope, enum counter_domain domain,
                         hwloc_const_bitmap_t cpus, struct target **targets, size_t *count)
{
    size_t thread_count = 1, cpu_count = cpus ? (size_t)hwloc_bitmap_weight(cpus) : 1;
    const struct thread *threads =
        domain == DOMAIN_TASK ? get_threads(scope, &thread_count) : &any_thread;
    bool from_exec = domain == DOMAIN_TASK && scope->kind == SCOPE_COMMANDS;
    bool inherit = from_exec || (domain == DOMAIN_TASK && scope->kind == SCOPE_PROCESSES);

    if (thread_count == 0 || cpu_count == 0)
        return 0;
    *targets = calloc(thread_count, cpu_count * sizeof **targets);
    if (!*targets)
        return pmc__fail_memory();
    for (const struct thread *thread = threads; thread < threads + thread_count; thread++) {
        struct target target = {thread->pid, thread->tid,
                                -1,          inherit || thread->with_descendants,
                                from_exec,   domain == DOMAIN_TASK ? scope->cgroup : nullptr};
        for (size_t i = 0; i < cpu_count; i++) {
            if (cpus)
                target.cpu = hwloc_bitmap_next(cpus, target.cpu);
            (*targets)[(*count)++] = target;
        }
    }
    return 0;
}

static int add_affinities(const struct scope *scope, int cpu_limit, hwloc_bitmap_t cpus)
{
    cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
    size_t count;
    const struct thread *threads = get_threads(scope, &count);
    int failed = 0;

    for (size_t i = 0; i < count; i++) {
        if (sched_getaffinity(threads[i].tid, sizeof mask, mask) != 0)
            continue; /* it has exited */
        for (size_t cpu = 0; cpu < (size_t)cpu_limit; cpu++)
            if (CPU_ISSET_S(cpu, sizeof mask, mask))
                failed |= hwloc_bitmap_set(cpus, (unsigned)cpu);
    }
    return failed;
}

/* Adds the CPUs of each object that `cpus` intersects. Returns non-zero if out of memory. */
static int extend_to_objects(const struct topology_level *level, hwloc_bitmap_t cpus)
{
    int failed = 0;

    for (size_t i = 0; i < level->count; i++)
        if (hwloc_bitmap_intersects(cpus, level->entries[i].cpus))
            failed |= hwloc_bitmap_or(cpus, cpus, level->entries[i].cpus);
    return failed;
}

/* Fills detail->packages, for a scope of threads. */
static int find_packages(const struct scope *scope, const struct topology *topology)
{
    struct scope_detail *detail = scope->detail;
    pid_t tid = is_caller_scope(scope) ? gettid() : 0;

    if (detail->packages && detail->packages_tid == tid)
        return 0;
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    if (!cpus)
        return pmc__fail_memory();
    int failed = add_affinities(scope, topology->cpu_limit, cpus) ||
                 extend_to_objects(&topology->levels[PMC_LEVEL_SOCKET], cpus);
    hwloc_bitmap_free(failed ? cpus : detail->packages);
    if (failed)
        return pmc__fail_memory();
    detail->packages = cpus;
    detail->packages_tid = tid;
    return 0;
}

static bool has_one_unit_per_object(const struct topology_level *level,
                                    hwloc_const_bitmap_t pmu_cpus)
{
    for (size_t i = 0; i < level->count; i++) {
        hwloc_const_bitmap_t cpus = level->entries[i].cpus;
        size_t unit_count = 0;

        for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0;)
            unit_count += hwloc_bitmap_isset(pmu_cpus, (unsigned)cpu) != 0;
        if (unit_count != 1)
            return false;
    }
    return true;
}

/* The level to which a PMU can be narrowed. sysfs does not say what a unit covers, so this is the
 * coarsest level below the socket that has exactly one unit in each object. Threads migrate, so
 * their scopes always get whole sockets. */
static enum pmc_level get_unit_level(const struct scope *scope, const struct topology *topology,
                                     hwloc_const_bitmap_t pmu_cpus)
{
    for (enum pmc_level level = PMC_LEVEL_NUMA;
         scope->kind == SCOPE_CPUS && pmu_cpus && level >= PMC_LEVEL_CPU; level--)
        if (topology->levels[level].count > topology->levels[PMC_LEVEL_SOCKET].count &&
            has_one_unit_per_object(&topology->levels[level], pmu_cpus))
            return level;
    return PMC_LEVEL_SOCKET;
}

/* The topology objects that the targets of a DOMAIN_PACKAGE counter cover. */
struct coverage {
    const struct topology *topology;
    enum pmc_level level;
    hwloc_bitmap_t cpus; /* the caller frees it, also on failure */
};

static int find_coverage(const struct scope *scope, hwloc_const_bitmap_t pmu_cpus,
                         struct coverage *coverage)
{
    *coverage = (struct coverage){.cpus = hwloc_bitmap_alloc()};
    int error =
        coverage->cpus ? pmc__scope_get_topology(scope, &coverage->topology) : pmc__fail_memory();
    if (!error && scope->kind != SCOPE_CPUS)
        error = find_packages(scope, coverage->topology);
    if (error)
        return error;
    coverage->level = get_unit_level(scope, coverage->topology, pmu_cpus);
    if (hwloc_bitmap_copy(coverage->cpus, scope->kind == SCOPE_CPUS ? scope->detail->cpus
                                                                    : scope->detail->packages) ||
        extend_to_objects(&coverage->topology->levels[coverage->level], coverage->cpus))
        return pmc__fail_memory();
    return 0;
}

int pmc__scope_get_wider_level(const struct scope *scope, hwloc_const_bitmap_t pmu_cpus,
                               const char **level_name)
{
    struct coverage coverage;

    *level_name = pmc_level_name(PMC_LEVEL_SOCKET);
    if (scope->kind != SCOPE_CPUS)
        return 0;
    int error = find_coverage(scope, pmu_cpus, &coverage);
    *level_name =
        error || (!scope->cgroup && hwloc_bitmap_isequal(coverage.cpus, scope->detail->cpus))
            ? nullptr
            : pmc_level_name(coverage.level);
    hwloc_bitmap_free(coverage.cpus);
    return error;
}

/* For DOMAIN_PACKAGE, `pmu_cpus` has one CPU for each unit of the PMU, and a package may have
 * several units. Without it, the first CPU of each package is used. */
int pmc__scope_list_targets(const struct scope *scope, enum counter_domain domain,
                            hwloc_const_bitmap_t pmu_cpus, struct target **targets, size_t *count)
{
    struct coverage coverage = {};
    int error = 0;

    *targets = nullptr;
    *count = 0;
    if (domain == DOMAIN_PACKAGE)
        error = find_coverage(scope, pmu_cpus, &coverage);
    else if (!scope->detail->cpus)
        return build_targets(scope, domain, nullptr, targets, count);
    else if (!(coverage.cpus = hwloc_bitmap_dup(scope->detail->cpus)))
        return pmc__fail_memory();

    if (!error && pmu_cpus && hwloc_bitmap_and(coverage.cpus, coverage.cpus, pmu_cpus) != 0)
        error = pmc__fail_memory();
    if (!error && !pmu_cpus && domain == DOMAIN_PACKAGE)
        pmc__keep_first_cpu_per_socket(coverage.topology, coverage.cpus);
    if (!error)
        error = build_targets(scope, domain, coverage.cpus, targets, count);
    hwloc_bitmap_free(coverage.cpus);
    return error;
}
