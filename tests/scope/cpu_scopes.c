/* Scopes on the real CPUs, cores and sockets. tests/scope/guests runs these on several topologies.
 */
#include "common.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum { MAX_TESTED_CPUS = 8, NS_PER_MS = 1000000 };

static const enum pmc_level levels[] = {PMC_LEVEL_CPU, PMC_LEVEL_CORE, PMC_LEVEL_NUMA,
                                        PMC_LEVEL_SOCKET, PMC_LEVEL_CORE_TYPE};

static size_t list_allowed_cpus(int cpus[MAX_TESTED_CPUS])
{
    cpu_set_t allowed;
    size_t count = 0;

    ck_assert(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && count < MAX_TESTED_CPUS; cpu++)
        if (CPU_ISSET((size_t)cpu, &allowed))
            cpus[count++] = cpu;
    return count;
}

static const char *get_object_name(enum pmc_level level, int cpu)
{
    const struct pmc_object *object;

    OK(pmc_topology_find(level, cpu, &object));
    return object->name;
}

static long read_number(const char *path, const char *field)
{
    char text[512] = "";
    int fd = open(path, O_RDONLY);

    if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
        skip("the kernel lacks a file that the test compares with");
    close(fd);
    const char *found = strstr(text, field);
    ck_assert(found);
    return strtol(found + strlen(field), nullptr, 10);
}

static long read_topology_id(int cpu, const char *file)
{
    return read_number(format_string("/sys/devices/system/cpu/cpu%d/topology/%s", cpu, file), "");
}

TEST(cores_and_sockets_are_those_of_the_kernel)
{
    int cpus[MAX_TESTED_CPUS];
    size_t count = list_allowed_cpus(cpus);

    if (count < 2)
        skip("one CPU");
    for (size_t i = 1; i < count; i++) {
        int a = cpus[i - 1];
        int b = cpus[i];
        ck_assert((get_object_name(PMC_LEVEL_SOCKET, a) == get_object_name(PMC_LEVEL_SOCKET, b)) ==
                  (read_topology_id(a, "core_siblings_list") ==
                   read_topology_id(b, "core_siblings_list")));
        ck_assert((get_object_name(PMC_LEVEL_CORE, a) == get_object_name(PMC_LEVEL_CORE, b)) ==
                  (read_topology_id(a, "thread_siblings_list") ==
                   read_topology_id(b, "thread_siblings_list")));
    }
}

/* With `is_exclusive`, the other parts must be zero. */
static void expect_work_unit_on(pmc_set *set, int cpu, bool is_exclusive)
{
    for (int i = 0; i < COUNT_OF(levels); i++) {
        pmc_breakdown *parts = create_breakdown(set, levels[i]);
        struct pmc_value part_value = get_part_value(parts, get_object_name(levels[i], cpu), 0);

        ck_assert_int_eq(part_value.status, PMC_EXACT);
        ck_assert_uint_ge(part_value.value, PAGES);
        if (is_exclusive) {
            EXPECT_WORK_UNITS(part_value.value, 1);
            ck_assert_uint_eq(part_value.value, read_total(set).value);
        }
        expect_parts_add_up(set, levels[i]);
        pmc_breakdown_destroy(parts);
    }
}

TEST_LOOP(an_ordinary_user_sees_pinned_work_on_its_core_and_socket, 2)
{
    int cpus[MAX_TESTED_CPUS];
    size_t count = list_allowed_cpus(cpus);

    drop_privileges();
    skip_unless_perf();
    pmc_set *set = create_set(_i ? "process" : "thread", PMC_BY_CPU, "page-faults,task-clock");
    for (size_t i = 0; i < count; i++) {
        pin_to_cpu(cpus[i]);
        OK(pmc_set_start(set));
        if (_i)
            run_work_unit_in_thread();
        else
            run_work_unit();
        OK(pmc_set_stop(set, nullptr, 0));
        expect_work_unit_on(set, cpus[i], !SANITIZER_ENABLED);
    }
    pmc_set_destroy(set);
}

TEST(a_thread_that_migrates_has_an_exact_total)
{
    skip_unless_perf();
    skip_unless_first_cpus(2);
    pmc_set *set = start_set("thread", PMC_BY_CPU, "page-faults");
    run_work_unit();
    pin_to_cpu(1);
    run_work_unit();
    run_work_unit();
    OK(pmc_set_stop(set, nullptr, 0));

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CPU);
    EXPECT_WORK_UNITS(get_part_value(parts, "cpu:0", 0).value, 1);
    EXPECT_WORK_UNITS(get_part_value(parts, "cpu:1", 0).value, 2);
    EXPECT_WORK_UNITS(read_total(set).value, 3);
    ck_assert_int_eq(read_total(set).status, PMC_EXACT);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_IF(the_system_shows_pinned_work_on_its_core_and_socket, have_cpu_scope())
{
    int cpus[MAX_TESTED_CPUS];
    size_t count = list_allowed_cpus(cpus);
    pmc_breakdown *parts;

    skip_unless_cpu_scope();
    pmc_set *set = create_set("system", 0, "page-faults,cpu-clock");
    for (size_t i = 0; i < count; i++) {
        pin_to_cpu(cpus[i]);
        OK(pmc_set_start(set));
        run_work_unit();
        OK(pmc_set_stop(set, nullptr, 0));
        expect_work_unit_on(set, cpus[i], is_in_guest()); /* a host has other work */
    }
    EXPECT_CODE(pmc_set_breakdown(set, PMC_LEVEL_THREAD, &parts), PMC_EINVAL);
    EXPECT_ERROR_CONTAINS("cannot be split by thread");
    pmc_set_destroy(set);
}

/* Nobody else writes to this address, so the counts are exact on a busy machine too. */
TEST_LOOP_IF(a_core_or_socket_counts_its_own_cpus_only, 2, have_cpu_scope())
{
    static volatile long watched;
    enum pmc_level level = _i ? PMC_LEVEL_SOCKET : PMC_LEVEL_CORE;
    int cpus[MAX_TESTED_CPUS];
    size_t count = list_allowed_cpus(cpus);
    pmc_set *set;

    skip_unless_cpu_scope();
    const char *scope = get_object_name(level, cpus[count - 1]);
    if (is_in_guest()) {
        set = create_set(scope, 0, "page-faults");
    } else {
        OK(try_create_set(&set, scope, 0));
        int error = pmc_set_add(set, format_string("mem:%p:w:u", (const void *)&watched));
        if (error == PMC_EUNAVAIL)
            skip("no breakpoints");
        OK(error);
    }
    for (size_t i = 0; i < count; i++) {
        size_t inside = get_object_name(level, cpus[i]) == scope;

        pin_to_cpu(cpus[i]);
        OK(pmc_set_start(set));
        run_work_unit();
        for (size_t write = 0; write < PAGES; write++)
            watched = 1;
        OK(pmc_set_stop(set, nullptr, 0));
        EXPECT_WORK_UNITS(read_total(set).value, inside);
    }
    pmc_set_destroy(set);
}

/* With several emulated CPUs, each counter also includes some instructions of the others. */
TEST(instructions_show_on_the_core_that_ran_them)
{
    enum { ITERATIONS = 5000000 };
    int cpus[MAX_TESTED_CPUS];
    int cpu = cpus[list_allowed_cpus(cpus) - 1];

    skip_unless_pmu();
    pin_to_cpu(cpu);
    pmc_set *set = start_set("thread", PMC_BY_CPU, "instructions,cycles");
    run_loop(ITERATIONS);
    OK(pmc_set_stop(set, nullptr, 0));

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CORE);
    uint64_t part_value = get_part_value(parts, get_object_name(PMC_LEVEL_CORE, cpu), 0).value;
    EXPECT_RANGE(part_value, ITERATIONS * LOOP_INSTRUCTIONS, 1.2 * ITERATIONS * LOOP_INSTRUCTIONS);
    ck_assert_uint_eq(part_value, read_total(set).value);
    expect_parts_add_up(set, PMC_LEVEL_SOCKET);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_IF(a_read_makes_one_system_call_for_each_cpu, have_cpu_scope())
{
    uint64_t values[4];

    skip_unless_cpu_scope();
    pmc_set *set = start_set("system", 0, "page-faults,context-switches,cpu-migrations,cpu-clock");
    long before = read_number("/proc/thread-self/io", "syscr: ");
    OK(pmc_set_read(set, values, 4));
    long calls = read_number("/proc/thread-self/io", "syscr: ") - before - 1;
    ck_assert_int_eq(calls, sysconf(_SC_NPROCESSORS_ONLN));
    pmc_set_destroy(set);
}

TEST(a_cpu_scope_without_permission_names_the_sysctl)
{
    pmc_set *set;

    drop_privileges();
    skip_unless_perf();
    if (have_cpu_scope())
        skip("every user may count whole CPUs here");
    OK(try_create_set(&set, "socket:0", 0));
    int before = count_open_descriptors();
    EXPECT_CODE(pmc_set_add(set, "page-faults"), PMC_EPERM);
    EXPECT_ERROR_CONTAINS("perf_event_paranoid=0");
    ck_assert_int_eq(count_open_descriptors(), before);
    pmc_set_destroy(set);
}

static bool write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    return file && fputs(text, file) >= 0 && fclose(file) == 0;
}

static void set_cpu1_online(bool online)
{
    if (!write_file("/sys/devices/system/cpu/cpu1/online", online ? "1" : "0"))
        skip("CPU 1 cannot be plugged");
}

static void skip_unless_hotplug(void)
{
    skip_unless_guest_root();
    skip_unless_first_cpus(2);
}

static void run_work_unit_on(int cpu)
{
    pin_to_cpu(cpu);
    run_work_unit();
    pin_to_cpu(0);
}

TEST_LOOP_IF(a_cpu_that_is_unplugged_keeps_its_counts_and_marks_the_total, 2, is_guest_root())
{
    skip_unless_hotplug();
    pmc_set *set = start_set("system", 0, "page-faults,cpu-clock");
    run_work_unit_on(1);
    set_cpu1_online(false);
    usleep(50000);
    if (_i) { /* the kernel does not start its counters again */
        set_cpu1_online(true);
        run_work_unit_on(1);
    }
    run_work_unit_on(0);
    OK(pmc_set_stop(set, nullptr, 0));
    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CPU);
    set_cpu1_online(true);

    ck_assert_int_eq(read_total(set).status, PMC_ESTIMATED);
    ck_assert(read_total(set).coverage < 1);
    ck_assert_int_eq(get_part_value(parts, "cpu:0", 0).status, PMC_EXACT);
    ck_assert_int_eq(get_part_value(parts, "cpu:1", 0).status, PMC_ESTIMATED);
    EXPECT_WORK_UNITS(get_part_value(parts, "cpu:1", 0).raw, 1);
    expect_parts_add_up(set, PMC_LEVEL_SOCKET);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_IF(an_offline_cpu_is_left_out, is_guest_root())
{
    pmc_set *set;

    skip_unless_hotplug();
    ck_assert(get_object_name(PMC_LEVEL_CPU, 1)); /* so that the topology has to be loaded again */
    set_cpu1_online(false);
    int error = try_create_set(&set, "cpu:1", 0);
    bool has_message = strstr(pmc_last_error(), "cpu:1 is offline");
    set = start_set("system", 0, "page-faults");
    run_work_unit();
    OK(pmc_set_stop(set, nullptr, 0));
    set_cpu1_online(true);

    ck_assert(error == PMC_ETARGET && has_message);
    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CPU);
    ck_assert_uint_eq(pmc_breakdown_size(parts), (size_t)sysconf(_SC_NPROCESSORS_ONLN) - 1);
    expect_work_unit_on(set, 0, true);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_LOOP_IF(work_on_a_cpu_that_is_plugged_in_later_marks_the_total, 2, is_guest_root())
{
    skip_unless_hotplug();
    set_cpu1_online(false);
    pmc_set *set = start_set(_i ? "system" : "thread", PMC_BY_CPU, "page-faults");
    run_work_unit();
    set_cpu1_online(true);
    run_work_unit_on(1);
    OK(pmc_set_stop(set, nullptr, 0));

    struct pmc_value total = read_total(set);
    if (total.status == PMC_EXACT)
        EXPECT_WORK_UNITS(total.value, 2);
    else
        ck_assert_int_eq(total.status, PMC_ESTIMATED);
    ck_assert_uint_ge(total.raw, PAGES);
    pmc_set_destroy(set);
}

TEST_IF(a_cpuset_does_not_restrict_a_scope, is_guest_root())
{
    skip_unless_hotplug();
    mkdir("/tmp/cpuset", 0755);
    if (mount("none", "/tmp/cpuset", "cgroup2", 0, nullptr) != 0 ||
        !write_file("/tmp/cpuset/cgroup.subtree_control", "+cpuset"))
        skip("no cpusets");
    mkdir("/tmp/cpuset/job", 0755);
    ck_assert(write_file("/tmp/cpuset/job/cpuset.cpus", "1"));
    ck_assert(write_file("/tmp/cpuset/job/cgroup.procs", "0"));
    ck_assert_int_eq(sched_getcpu(), 1);

    pmc_set *system = start_set("system", 0, "page-faults");
    pmc_set *thread = start_set("thread", PMC_BY_CPU, "page-faults");
    ck_assert(write_file("/tmp/cpuset/job/cpuset.cpus", "0"));
    OK(pmc_set_reset(system));
    OK(pmc_set_reset(thread));
    run_work_unit();
    OK(pmc_set_stop(system, nullptr, 0));
    OK(pmc_set_stop(thread, nullptr, 0));
    write_file("/tmp/cpuset/cgroup.procs", "0");
    rmdir("/tmp/cpuset/job");
    umount("/tmp/cpuset");

    expect_work_unit_on(system, 0, true);
    expect_work_unit_on(thread, 0, true);
    pmc_set_destroy(system);
    pmc_set_destroy(thread);
}
