#include "common.h"

#include <sched.h>

static const struct pmc_object *find_object(enum pmc_level level, int cpu)
{
    const struct pmc_object *object;

    OK(pmc_topology_find(level, cpu, &object));
    return object;
}

static void expect_list(enum pmc_level level, const char *expected)
{
    const struct pmc_object *const *objects;
    size_t count;
    char text[256] = "";

    OK(pmc_topology_list(level, &objects, &count));
    for (size_t i = 0; i < count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s=%s", i ? " " : "",
                 objects[i]->name, objects[i]->cpus);
    ck_assert_str_eq(text, expected);
}

TEST(an_asymmetric_machine_is_listed_regardless_of_the_cpuset)
{
    create_fake_machine(nullptr);
    expect_list(PMC_LEVEL_CPU, "cpu:0=0 cpu:1=1 cpu:2=2 cpu:4=4 cpu:9=9 cpu:16=16 cpu:17=17");
    expect_list(PMC_LEVEL_CORE, "core:0=0,16 core:1=2 core:2=4 core:3=1,17 core:4=9");
    expect_list(PMC_LEVEL_L3, "l3:0=0,16 l3:1=2,4 l3:2=1,9,17");
    expect_list(PMC_LEVEL_NUMA, "numa:0=0,2,4,16 numa:1=0,2,4,16 numa:2=1,9,17");
    expect_list(PMC_LEVEL_SOCKET, "socket:0=0,2,4,16 socket:1=1,9,17");
    expect_list(PMC_LEVEL_CORE_TYPE, "cpu=0-2,4,9,16-17");

    ck_assert_int_eq(find_object(PMC_LEVEL_SOCKET, 17)->os_id, 3);
    ck_assert_uint_eq(find_object(PMC_LEVEL_SOCKET, 17)->cpu_count, 3);
    ck_assert_str_eq(find_object(PMC_LEVEL_NUMA, 4)->name, "numa:0");
    ck_assert_uint_eq(find_object(PMC_LEVEL_NUMA, 4)->bytes, 1 << 30);
    ck_assert_uint_eq(find_object(PMC_LEVEL_L3, 4)->bytes, 4 << 20);
}

TEST(caches_are_listed_nearest_first)
{
    create_fake_machine("pack:1 l2:2(size=524288) l1d:1(size=32768) core:1 pu:1");
    const struct pmc_cache *first = pmc_topology_cache(1, 0);
    const struct pmc_cache *second = pmc_topology_cache(1, 1);

    ck_assert(first && first->level == 1 && first->kind == PMC_CACHE_DATA && first->bytes == 32768);
    ck_assert(second && second->level == 2 && second->bytes == 524288);
    ck_assert(!pmc_topology_cache(1, 2) && !pmc_topology_cache(2, 0) && !pmc_topology_cache(-1, 0));
    expect_list(PMC_LEVEL_L3, "");
}

TEST(core_types_are_the_pmus_of_a_hybrid_cpu)
{
    create_fake_machine(nullptr);
    create_fake_pmu("cpu_core", "cpus", "0-1,16-17");
    create_fake_pmu("cpu_atom", "cpus", "2-9");
    expect_list(PMC_LEVEL_CORE_TYPE, "cpu_core=0-1,16-17 cpu_atom=2,4,9");
}

TEST(this_machine_has_every_cpu_once_at_each_level)
{
    static const enum pmc_level levels[] = {PMC_LEVEL_CPU, PMC_LEVEL_CORE, PMC_LEVEL_SOCKET,
                                            PMC_LEVEL_CORE_TYPE};
    cpu_set_t before;
    cpu_set_t after;

    sched_getaffinity(0, sizeof before, &before);
    for (int i = 0; i < COUNT_OF(levels); i++) {
        const struct pmc_object *const *objects;
        size_t count;
        size_t cpus = 0;

        OK(pmc_topology_list(levels[i], &objects, &count));
        while (count--)
            cpus += objects[count]->cpu_count;
        ck_assert_uint_eq(cpus, (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    }
    sched_getaffinity(0, sizeof after, &after);
    ck_assert(CPU_EQUAL(&before, &after));
}

TEST(topology_calls_refuse_bad_arguments)
{
    const struct pmc_object *const *objects;
    const struct pmc_object *object;
    size_t count;

    create_fake_machine(nullptr);
    EXPECT_CODE(pmc_topology_list(PMC_LEVEL_THREAD, &objects, &count), PMC_EINVAL);
    EXPECT_CODE(pmc_topology_list((enum pmc_level)7, &objects, &count), PMC_EINVAL);
    EXPECT_CODE(pmc_topology_list(PMC_LEVEL_CPU, nullptr, &count), PMC_EINVAL);
    EXPECT_CODE(pmc_topology_find(PMC_LEVEL_CPU, 0, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_topology_find(PMC_LEVEL_CORE, 3, &object), PMC_ETARGET);
    EXPECT_CODE(pmc_topology_find(PMC_LEVEL_CORE, -1, &object), PMC_ETARGET);
}

TEST_IF(a_synthetic_topology_does_not_shrink_this_machine,
        sysconf(_SC_NPROCESSORS_ONLN) > 1 && !SANITIZER_ENABLED)
{
    const struct pmc_object *const *cpus;
    size_t count;

    setenv("HWLOC_SYNTHETIC", "pack:1 core:1 pu:1", 1);
    OK(pmc_topology_list(PMC_LEVEL_CPU, &cpus, &count));
    ck_assert_uint_eq(count, (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    ck_assert_str_eq(getenv("HWLOC_SYNTHETIC"), "pack:1 core:1 pu:1");
}

TEST_LOOP(a_multithreaded_process_refuses_a_topology_that_contradicts_sysfs, 2)
{
    struct worker worker;
    pmc_set *set;

    create_fake_machine(_i ? "pack:1 core:2 pu:1" : "pack:1 core:1 pu:1");
    write_fake_file("/sys/devices/system/cpu/online", "0-1");
    write_fake_file("/sys/devices/system/cpu/cpu0/topology/core_siblings_list", "0");
    worker_start(&worker);
    EXPECT_CODE(try_create_set(&set, "system", 0), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("HWLOC_SYNTHETIC");
    worker_join(&worker);
}
