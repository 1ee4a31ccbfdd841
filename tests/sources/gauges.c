/* Resident memory, frequency and temperature. */
#include "sources/common.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel batches each CPU's changes of a process's resident pages. */
constexpr double BLOCK_BYTES = 16 << 20;
constexpr double TOLERANCE_BYTES = 6 << 20;

static void *map_block(void)
{
    return mmap(nullptr, (size_t)BLOCK_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

TEST_LOOP(a_gauge_is_never_subtracted_or_summed, 2)
{
    pmc_set *set = start_set("rss-bytes", _i ? "process" : "thread");
    double base = (double)read_value(set, 0), high = base + BLOCK_BYTES;
    pmc_snapshot *from, *to;
    struct pmc_value value;
    uint64_t sum = UINT32_MAX;

    EXPECT_RANGE(base, 1, 1e9);
    void *block = map_block();
    OK(pmc_set_reset(set));
    OK(pmc_set_accumulate(set, &sum, 1));
    EXPECT_RANGE(sum, high - TOLERANCE_BYTES, high + TOLERANCE_BYTES);

    OK(pmc_snapshot_create(&from, set));
    OK(pmc_snapshot_create(&to, set));
    OK(pmc_snapshot_take(from));
    munmap(block, (size_t)BLOCK_BYTES);
    OK(pmc_snapshot_take(to));
    OK(pmc_snapshot_values(from, to, &value, 1));
    EXPECT_RANGE(value.value, 1, base + TOLERANCE_BYTES);
    pmc_snapshot_destroy(from);
    pmc_snapshot_destroy(to);

    OK(pmc_set_stop(set, &sum, 1));
    map_block();
    EXPECT_EQUAL(read_value(set, 0), sum);
    EXPECT_EQUAL(pmc_set_event(set, 0)->flags, PMC_EVENT_GAUGE | PMC_EVENT_PER_PROCESS);
}

TEST_IF(the_memory_of_commands_is_that_of_the_running_descendants,
        access("/proc/thread-self/children", R_OK) == 0 && !SANITIZER_ENABLED)
{
    pmc_set *set = start_set("rss-bytes", "commands");

    EXPECT_EQUAL(read_detail(set, 0).status, PMC_NOT_COUNTED);
    pid_t child = fork();
    if (child == 0) {
        pid_t grandchild = fork();
        if (grandchild == 0)
            map_block();
        else
            waitpid(grandchild, nullptr, WUNTRACED);
        raise(SIGSTOP);
        if (grandchild != 0) {
            kill(grandchild, SIGCONT);
            wait_for_child(grandchild);
        }
        _exit(0);
    }
    waitpid(child, nullptr, WUNTRACED);
    struct pmc_value value = read_detail(set, 0);
    kill(child, SIGCONT);
    wait_for_child(child);
    EXPECT_EQUAL(value.status, PMC_EXACT);
    EXPECT_RANGE(value.value, BLOCK_BYTES - TOLERANCE_BYTES, BLOCK_BYTES + 2 * TOLERANCE_BYTES);
}

static void set_frequency(int cpu, int khz)
{
    char path[80];

    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
    write_fake_file(path, "%d\n", khz);
}

TEST(a_thread_has_the_frequency_of_its_cpu)
{
    int cpu = sched_getcpu();

    pin_to_cpu(cpu);
    set_frequency(cpu + 1, 5'000'000);
    EXPECT_CODE(try_add("cpu-frequency", nullptr), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("cpufreq");
    set_frequency(cpu, 4'500'000);
    pmc_set *set = start_set("cpu-frequency", nullptr);
    EXPECT_EQUAL(read_value(set, 0), 4'500'000'000);
    set_frequency(cpu, 800'000);
    EXPECT_EQUAL(read_value(set, 0), 800'000'000);
}

static void create_two_sockets(void)
{
    setenv("HWLOC_SYNTHETIC", "pack:2 core:2 pu:1", 1);
    write_fake_file("/sys/devices/system/cpu/online", "0-3\n");
}

static void expect_parts(pmc_set *set, enum pmc_level level, uint64_t first, uint64_t second)
{
    pmc_breakdown *breakdown;

    OK(pmc_set_breakdown(set, level, &breakdown));
    EXPECT_EQUAL(pmc_breakdown_size(breakdown), 2);
    EXPECT_EQUAL(pmc_breakdown_values(breakdown, 0)->value, first);
    EXPECT_EQUAL(pmc_breakdown_values(breakdown, 1)->value, second);
    pmc_breakdown_destroy(breakdown);
}

TEST(the_frequency_of_several_cpus_is_the_highest)
{
    static const int khz[] = {2000, 1000, 3000, 4000};

    create_two_sockets();
    for (int cpu = 0; cpu < COUNT_OF(khz); cpu++)
        set_frequency(cpu, khz[cpu]);
    pmc_set *set = start_set("cpu-frequency", "system");
    EXPECT_EQUAL(read_value(set, 0), 4'000'000);
    expect_parts(set, PMC_LEVEL_SOCKET, 2'000'000, 4'000'000);
}

static void write_hwmon_file(int index, const char *name, const char *contents)
{
    char path[80];

    snprintf(path, sizeof path, "/sys/class/hwmon/hwmon%d/%s", index, name);
    write_fake_file(path, "%s\n", contents);
}

TEST(intel_packages_have_their_own_temperatures)
{
    create_two_sockets();
    write_hwmon_file(0, "name", "nvme");
    write_hwmon_file(0, "temp1_input", "99000");
    EXPECT_CODE(try_add("cpu-temperature", "system"), PMC_EUNAVAIL);
    for (int i = 1; i <= 2; i++) {
        write_hwmon_file(i, "name", "coretemp");
        write_hwmon_file(i, "temp1_label", i == 1 ? "Package id 1" : "Package id 0");
        write_hwmon_file(i, "temp1_input", i == 1 ? "61000" : "45000");
    }
    pmc_set *set = start_set("cpu-temperature", "system");
    EXPECT_EQUAL(read_value(set, 0), 61000);
    write_hwmon_file(1, "temp1_input", "40000");
    EXPECT_EQUAL(read_value(set, 0), 45000);
    expect_parts(set, PMC_LEVEL_SOCKET, 45000, 40000);
}

TEST(an_amd_package_has_the_temperature_of_its_hottest_die)
{
    static const char *const temperatures[] = {"70000", "50000", "52000", "51000"};
    char path[80], device[80];

    create_two_sockets();
    for (int i = 0; i < 4; i++) {
        write_hwmon_file(i, "name", "k10temp");
        write_hwmon_file(i, "temp1_input", "97000");
        write_hwmon_file(i, "temp2_label", "Tdie");
        write_hwmon_file(i, "temp2_input", temperatures[i]);
        snprintf(path, sizeof path, "/sys/class/hwmon/hwmon%d/device", i);
        snprintf(device, sizeof device, "../../../0000:00:%x.3", 0x1b - i);
        create_fake_link(path, device);
    }
    expect_parts(start_set("cpu-temperature", "system"), PMC_LEVEL_SOCKET, 52000, 70000);
}
