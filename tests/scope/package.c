/* Memory traffic and energy on a fake machine in which CPUs 0 and 1 are in different sockets. */
#include "common.h"

#include "powercap/energy_sample.h"
#include "set/access.h"
#include "topology/topology.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PMUS "/sys/bus/event_source/devices/"
#define ZONES "/sys/class/powercap/"
#define JOULE UINT64_C(1000000000) /* in nJ */

/* At 2 kW, the highest power that the library assumes, the small range wraps in two seconds. */
enum { SMALL_RANGE_JOULES = 4000, LARGE_RANGE_JOULES = 262143 };

static void create_scaled_event(const char *pmu, const char *name, const char *scale,
                                const char *unit)
{
    create_fake_pmu(pmu, "cpumask", "0,1");
    write_fake_file(format_string(PMUS "%s/events/%s", pmu, name), "event=0");
    write_fake_file(format_string(PMUS "%s/events/%s.scale", pmu, name), scale);
    write_fake_file(format_string(PMUS "%s/events/%s.unit", pmu, name), unit);
}

/* The fake events count nanoseconds, scaled so that each package draws 50 W and each of two memory
 * controllers reads 64 GB/s. */
static void create_fake_uncore(void)
{
    skip_unless_cpu_scope();
    skip_unless_first_cpus(2);
    create_fake_machine("pack:2 core:1 pu:1");
    create_scaled_event("power", "energy-pkg", "50e-9", "Joules");
    create_scaled_event("uncore_imc_0", "cas_count_read", "6.103515625e-5", "MiB");
    create_scaled_event("uncore_imc_1", "cas_count_read", "6.103515625e-5", "MiB");
}

/* Counters start and stop one after another, so a busy machine can make their times differ. */
static void expect_rate(struct pmc_value value, double rate, int packages)
{
    ck_assert_int_eq(value.status, PMC_EXACT);
    EXPECT_RANGE((double)value.value / (double)value.time_running * packages, 0.8 * rate,
                 1.2 * rate);
}

TEST_IF(core_uncore_and_energy_events_mix_and_count_each_package_once, have_cpu_scope())
{
    struct pmc_value values[3];
    struct pmc_metric_value metrics[2];

    create_fake_uncore();
    pmc_set *set =
        create_set("system,socket:0,cpu:1", 0, "page-faults,energy-pkg,memory-read-bytes");
    OK(pmc_set_add_metrics(set, "package-power,memory-read-bandwidth", 0));
    OK(pmc_set_start(set));
    usleep(300000);
    OK(pmc_set_stop(set, nullptr, 0));

    OK(pmc_set_read_detail(set, values, 3));
    expect_rate(values[1], 100, 2);
    OK(pmc_set_read_metrics(set, metrics, 2));
    EXPECT_RANGE(metrics[0].value, 80, 120);
    EXPECT_RANGE(metrics[1].value, 200, 310);
    ck_assert_str_eq(pmc_set_event(set, 1)->unit, "nJ");
    ck_assert_str_eq(pmc_set_event(set, 2)->unit, "bytes");
    ck_assert(pmc_set_event(set, 2)->flags & PMC_EVENT_PER_PACKAGE);

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_SOCKET);
    expect_rate(get_part_value(parts, "socket:1", 1), 50, 1);
    EXPECT_RANGE(get_part_value(parts, "socket:0", 2).value, 0.4 * (double)values[2].value,
                 0.6 * (double)values[2].value);
    expect_parts_add_up(set, PMC_LEVEL_SOCKET);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_IF(a_thread_counts_the_packages_that_it_can_run_on, have_cpu_scope())
{
    create_fake_uncore();
    pin_to_cpu(1);
    pmc_set *set = start_set("thread", 0, "energy-pkg,page-faults");
    usleep(100000);
    OK(pmc_set_stop(set, nullptr, 0));

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_SOCKET);
    ck_assert_uint_eq(pmc_breakdown_size(parts), 1);
    expect_rate(get_part_value(parts, "socket:1", 0), 50, 1);
    ck_assert_int_eq(get_part_value(parts, "socket:1", 1).status, PMC_NOT_COUNTED);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_IF(only_a_pmu_with_a_unit_in_each_core_is_split_by_core, have_cpu_scope())
{
    skip_unless_cpu_scope();
    skip_unless_first_cpus(2);
    create_fake_machine("pack:1 core:2 pu:1");
    create_fake_pmu("each_core", "cpumask", "0,1");
    create_fake_pmu("each_package", "cpumask", "0");
    pmc_set *set = start_set("system", 0, "each_core/event=0/,each_package/event=0/");
    OK(pmc_set_stop(set, nullptr, 0));

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CORE);
    ck_assert_int_eq(get_part_value(parts, "core:1", 0).status, PMC_EXACT);
    ck_assert_int_eq(get_part_value(parts, "core:0", 1).status, PMC_NOT_COUNTED);
    expect_parts_add_up(set, PMC_LEVEL_CORE);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

static void set_joules(const char *zone, unsigned joules)
{
    char text[32];

    snprintf(text, sizeof text, "%06u000000", joules);
    write_fake_file(format_string(ZONES "%s/energy_uj", zone), text);
}

static void create_fake_zone(const char *zone, const char *name, unsigned range_joules)
{
    char range[32];

    snprintf(range, sizeof range, "%u000000", range_joules);
    write_fake_file(format_string(ZONES "%s/name", zone), name);
    write_fake_file(format_string(ZONES "%s/max_energy_range_uj", zone), range);
    set_joules(zone, 0);
}

/* The second package of uneven.xml has the number 3. */
TEST(powercap_sums_dies_and_ignores_duplicate_zones)
{
    static const char *const zones[][2] = {
        {"intel-rapl:0", "package-3-die-0"},
        {"intel-rapl:0:0", "core"},
        {"intel-rapl:0:1", "dram"},
        {"intel-rapl:1", "package-3-die-1"},
        {"intel-rapl:2", "package-0"},
        {"intel-rapl:2:0", "dram"},
        {"intel-rapl:3", "psys"},
        {"intel-rapl-mmio:0", "package-0"},
    };
    uint64_t values[2];

    setenv("PMC_CPU", "intel-6-55", 1);
    create_fake_machine(nullptr);
    for (int i = 0; i < COUNT_OF(zones); i++)
        create_fake_zone(zones[i][0], zones[i][1], LARGE_RANGE_JOULES);
    int descriptor_count = count_open_descriptors();
    pmc_set *set = create_set("system", 0, "energy-pkg,energy-ram");
    for (int i = 0; i < COUNT_OF(zones); i++)
        set_joules(zones[i][0], 1000);
    OK(pmc_set_start(set));
    for (int i = 0; i < COUNT_OF(zones); i++)
        set_joules(zones[i][0], 1000 + (1U << i));
    OK(pmc_set_stop(set, values, 2));

    ck_assert_uint_eq(values[0], (1 + 8 + 16) * JOULE);
    ck_assert_uint_eq(values[1], (4 + 32) * JOULE);
    ck_assert_str_eq(pmc_set_event(set, 0)->component, "os");
    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_SOCKET);
    ck_assert_uint_eq(get_part_value(parts, "socket:1", 0).value, (1 + 8) * JOULE);
    ck_assert_uint_eq(get_part_value(parts, "socket:0", 1).value, 32 * JOULE);
    pmc_breakdown_destroy(parts);
    EXPECT_CODE(pmc_set_breakdown(set, PMC_LEVEL_CORE, &parts), PMC_EINVAL);
    EXPECT_ERROR_CONTAINS("counts a whole package");
    pmc_set_destroy(set);
    ck_assert_int_eq(count_open_descriptors(), descriptor_count);
}

static pmc_set *start_one_zone(const char *scope, unsigned range_joules)
{
    create_fake_machine("pack:1 core:64 pu:2");
    create_fake_zone("intel-rapl:0", "package-0", range_joules);
    return start_set(scope, 0, "energy-pkg");
}

static void expect_joules(pmc_set *set, uint64_t joules)
{
    ck_assert_int_eq(read_total(set).status, PMC_EXACT);
    ck_assert_uint_eq(read_total(set).value, joules * JOULE);
}

static pmc_set *shared_set;

static void read_shared_set(void)
{
    read_total(shared_set);
}

TEST(powercap_handles_wraps_with_reads_from_another_thread)
{
    struct worker reader;
    uint64_t joules = 0;

    worker_start(&reader);
    shared_set = start_one_zone("process", LARGE_RANGE_JOULES);
    for (int step = 0; step < 10; step++) {
        joules += 200000;
        set_joules("intel-rapl:0", (unsigned)(joules % LARGE_RANGE_JOULES));
        worker_run(&reader, read_shared_set);
    }
    expect_joules(shared_set, joules);
    worker_join(&reader);
    pmc_set_destroy(shared_set);
}

/* Waits until the polling thread has read the zone's counter. */
static void wait_for_poll(void)
{
    int watch = inotify_init();

    if (inotify_add_watch(watch, get_fake_path(ZONES "intel-rapl:0/energy_uj"), IN_ACCESS) < 0)
        skip("no inotify");
    /* The first access is ignored, because that read may have begun before the last write. */
    struct inotify_event event;
    for (int read_count = 0; read_count < 2; read_count++) {
        ck_assert(poll(&(struct pollfd){watch, POLLIN, 0}, 1, 20000) == 1);
        ck_assert(read(watch, &event, sizeof event) == sizeof event);
    }
    close(watch);
}

TEST(powercap_handles_several_wraps_between_reads)
{
    if (is_in_guest() && !have_exact_instructions())
        skip("takes seconds of real time");
    pmc_set *set = start_one_zone("thread", SMALL_RANGE_JOULES);

    for (unsigned step = 1; step <= 3; step++) {
        set_joules("intel-rapl:0", step * 3000 % SMALL_RANGE_JOULES);
        if (step < 3)
            wait_for_poll();
    }
    expect_joules(set, 9000);
    pmc_set_destroy(set);
}

static void stop_parent_temporarily(void)
{
    pid_t parent = getpid();

    if (fork() != 0)
        return;
    for (int i = 0; i < 21; i++) {
        kill(parent, SIGSTOP);
        usleep(100000);
    }
    kill(parent, SIGCONT);
    _exit(0);
}

TEST(energy_is_estimated_if_a_wrap_may_have_been_missed)
{
    if (is_in_guest() && !have_exact_instructions())
        skip("takes seconds of real time");
    pmc_set *set = start_one_zone("thread", SMALL_RANGE_JOULES);

    set_joules("intel-rapl:0", 10);
    expect_joules(set, 10);
    stop_parent_temporarily();
    wait(nullptr);
    ck_assert_int_eq(read_total(set).status, PMC_ESTIMATED);
    ck_assert_uint_eq(read_total(set).raw, 10 * JOULE);
    ck_assert(read_total(set).coverage < 0.9);
    pmc_set_destroy(set);
}

TEST(a_forked_child_does_not_affect_the_parents_energy)
{
    pmc_set *set = start_one_zone("thread", LARGE_RANGE_JOULES);
    int status;

    if (fork() == 0) {
        pmc_set_destroy(set);
        _exit(0);
    }
    ck_assert(wait(&status) > 0 && status == 0);
    set_joules("intel-rapl:0", 7);
    expect_joules(set, 7);
    pmc_set_destroy(set);
}

TEST(unreadable_energy_reports_the_cause)
{
    pmc_set *set;

    drop_privileges();
    create_fake_machine("pack:2 core:1 pu:1");
    create_fake_zone("intel-rapl:0", "package-0", LARGE_RANGE_JOULES);
    OK(try_create_set(&set, "system", 0));
    int descriptor_count = count_open_descriptors();
    EXPECT_CODE(pmc_set_add(set, "energy-pkg"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("no package zone for socket:1");
    ck_assert_int_eq(count_open_descriptors(), descriptor_count);

    create_fake_zone("intel-rapl:1", "package-1", LARGE_RANGE_JOULES);
    chmod(get_fake_path(ZONES "intel-rapl:1/energy_uj"), 0);
    EXPECT_CODE(pmc_set_add(set, "energy-pkg"), PMC_EPERM);
    EXPECT_ERROR_CONTAINS("intel-rapl:1/energy_uj");
    pmc_set_destroy(set);
}

static void create_two_die_zones(void)
{
    create_fake_machine("pack:1 die:2 core:1 pu:1");
    create_fake_zone("intel-rapl:0", "package-0-die-0", LARGE_RANGE_JOULES);
    create_fake_zone("intel-rapl:1", "package-0-die-1", LARGE_RANGE_JOULES);
}

TEST_LOOP(powercap_counts_one_of_the_dies_that_share_a_counter, 3)
{
    static const char *const cpus[] = {"amd-17-01", "hygon-18-00", "intel-6-55"};

    setenv("PMC_CPU", cpus[_i], 1);
    create_two_die_zones();
    pmc_set *set = start_set("system", 0, "energy-pkg");
    set_joules("intel-rapl:0", 50);
    set_joules("intel-rapl:1", 50);
    expect_joules(set, _i < 2 ? 50 : 100);
    pmc_set_destroy(set);
}

TEST_LOOP_IF(the_power_pmu_counts_one_of_the_dies_that_share_a_counter, 2, have_cpu_scope())
{
    skip_unless_first_cpus(2);
    setenv("PMC_CPU", _i ? "intel-6-55" : "amd-17-01", 1);
    create_fake_machine("pack:1 die:2 core:1 pu:1");
    create_scaled_event("power", "energy-pkg", "50e-9", "Joules");
    pmc_set *set = create_set("system", 0, "energy-pkg");
    ck_assert_uint_eq(pmc__set_get_raw_count_size(set), _i ? 2 : 1);
    pmc_set_destroy(set);
}

TEST(an_interval_with_a_suspend_is_excluded_and_is_not_a_wrap)
{
    const struct energy_sample previous = {900, 1000, 5, 1000, .max_suspended_before_ns = 30};
    struct energy_sample wrapped = {100, 3000, .min_suspended_after_ns = 30};
    struct energy_sample resumed = {100, 3000, .min_suspended_after_ns = 31};

    accumulate_energy(&wrapped, &previous, 1000, 1'000'000);
    accumulate_energy(&resumed, &previous, 1000, 1'000'000);
    ck_assert(wrapped.total_uj == 205 && wrapped.running_ns == 3000);
    ck_assert(resumed.total_uj == 5 && resumed.running_ns == 1000);
}

static void expect_label(const char *scope, const char *event, const char *expected)
{
    pmc_set *set = create_set(scope, 0, event);

    ck_assert_str_eq(pmc_set_event(set, 0)->name, event);
    ck_assert_str_eq(pmc_set_event(set, 0)->label, expected);
    pmc_set_destroy(set);
}

TEST(energy_that_covers_more_than_the_scope_is_labelled)
{
    create_two_die_zones();
    expect_label("system", "energy-pkg", "energy-pkg");
    expect_label("cpu:0,1", "energy-pkg", "energy-pkg");
    expect_label("core:1", "energy-pkg", "energy-pkg (socket-wide)");
    expect_label("thread", "energy-pkg", "energy-pkg (socket-wide)");
}

TEST_IF(a_pmu_with_a_unit_in_each_core_is_labelled_for_one_smt_thread, have_cpu_scope())
{
    create_fake_machine("pack:1 core:2 pu:2");
    create_fake_pmu("each_core", "cpumask", "0,2");
    expect_label("core:0", "each_core/event=0/", "each_core/event=0/");
    expect_label("cpu:1", "each_core/event=0/", "each_core/event=0/ (core-wide)");
}

/* Returns the descriptor that refers to a file of the fake sysfs. */
static int find_descriptor(const char *path)
{
    struct stat64 expected, status;

    ck_assert_int_eq(stat64(get_fake_path(path), &expected), 0);
    for (int fd = 0; fd < 256; fd++)
        if (fstat64(fd, &status) == 0 && status.st_ino == expected.st_ino &&
            status.st_dev == expected.st_dev)
            return fd;
    ck_abort_msg("%s is not open", path);
    return -1;
}

/* Makes the descriptor of `path` refer to a new open of `replacement`, and returns it. */
static int replace_descriptor(const char *path, const char *replacement)
{
    int fd = find_descriptor(path);
    int new_fd = open(get_fake_path(replacement), O_RDONLY);

    ck_assert(new_fd >= 0 && dup2(new_fd, fd) == fd && close(new_fd) == 0);
    return fd;
}

/* ThreadSanitizer reports dup2() as a race with the polling thread's use of the descriptor. */
TEST_LOOP_IF(a_reused_energy_descriptor_is_neither_counted_nor_closed, 2,
             !__has_feature(thread_sanitizer))
{
    const char *const path = ZONES "intel-rapl:0/energy_uj";
    pmc_set *set = start_one_zone("thread", LARGE_RANGE_JOULES);

    write_fake_file("/other", "5000000");
    int fd = replace_descriptor(path, _i ? path : "/other");
    set_joules("intel-rapl:0", 7);
    if (_i)
        expect_joules(set, 7);
    else
        ck_assert_int_eq(read_total(set).status, PMC_NOT_COUNTED);
    pmc_set_destroy(set);
    ck_assert_int_eq(close(fd), 0);
}

TEST(a_reused_hotplug_descriptor_makes_values_estimates_and_is_not_closed)
{
    create_two_die_zones();
    write_fake_file(CPUS_ONLINE, "0-1");
    write_fake_file(CPUS_PRESENT, "0-2");
    write_fake_file("/other", "0-1");
    pmc_set *set = start_set("system", 0, "energy-pkg");

    expect_joules(set, 0);
    int fd = replace_descriptor(CPUS_ONLINE, "/other");
    ck_assert_int_eq(read_total(set).status, PMC_ESTIMATED);
    pmc_set_destroy(set);
    ck_assert_int_eq(close(fd), 0);
}
