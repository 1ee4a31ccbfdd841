/* PAPI's component prefixes and units, and the qualifier ":cpu=N". */
#include "helpers.h"

#include "sources/nvml_stand_in.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>

#define ZONE "sys/class/powercap/intel-rapl:"

/* Creates a machine with two packages, whose zones are numbered in the opposite order. */
static void create_fake_packages(void)
{
    setenv("PMC_SYSROOT", enter_temp_directory(), 1);
    setenv("HWLOC_SYNTHETIC", "pack:2 core:1 pu:1", 1);
    write_file("sys/devices/system/cpu/online", "0-1\n");
    write_file(ZONE "0/name", "package-1\n");
    write_file(ZONE "0/energy_uj", "1000\n");
    write_file(ZONE "0/max_energy_range_uj", "65532610987\n");
    write_file(ZONE "1/name", "package-0\n");
    write_file(ZONE "1/energy_uj", "1000\n");
    write_file(ZONE "1/max_energy_range_uj", "65532610987\n");
}

TEST(energy_names_select_a_package_and_have_papis_units)
{
    static const char *const names[] = {
        "rapl:::PACKAGE_ENERGY:PACKAGE0", "rapl:::PACKAGE_ENERGY:PACKAGE1",
        "powercap:::ENERGY_UJ:ZONE0", "rapl::RAPL_ENERGY_PKG:cpu=0"};
    static constexpr long long expected[] = {1'000'000'000, 3'000'000'000, 3'000'000, 1LL << 32};
    long long read_values[4], stop_values[4], sums[4] = {5, 5, 5, 5};

    create_fake_packages();
    int set = create_set(nullptr);
    for (int i = 0; i < COUNT_OF(names); i++)
        OK(PAPI_add_named_event(set, names[i]));
    OK(PAPI_start(set));
    write_file(ZONE "1/energy_uj", "1001000\n");
    write_file(ZONE "0/energy_uj", "3001000\n");
    OK(PAPI_read(set, read_values));
    OK(PAPI_accum(set, sums));
    write_file(ZONE "1/energy_uj", "2001000\n");
    write_file(ZONE "0/energy_uj", "6001000\n");
    OK(PAPI_stop(set, stop_values));
    for (int i = 0; i < COUNT_OF(names); i++) {
        ck_assert_int_eq(read_values[i], expected[i]);
        ck_assert_int_eq(sums[i], expected[i] + 5);
        ck_assert_int_eq(stop_values[i], expected[i]);
    }
    EXPECT_CODE(PAPI_add_named_event(set, "rapl:::PACKAGE_ENERGY:PACKAGE2"), PAPI_ENOEVNT);
    EXPECT_CONTAINS(capture_perror(), "existing package");
    remove_temp_directory();
}

TEST(a_component_enumerates_the_events_that_it_can_count)
{
    PAPI_event_info_t info;
    int code = PAPI_NATIVE_MASK;

    create_fake_packages();
    init_papi();
    int component = PAPI_get_component_index("powercap");
    ck_assert_str_eq(PAPI_get_component_info(component)->name, "powercap");
    ck_assert_int_eq(PAPI_get_component_info(component)->disabled, 0);
    ck_assert_int_eq(PAPI_get_component_info(component)->num_native_events, 2);
    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component));
    OK(PAPI_enum_event(&code, PAPI_ENUM_EVENTS));
    OK(PAPI_get_event_info(code, &info));
    ck_assert_str_eq(info.symbol, "powercap:::ENERGY_UJ:ZONE1");
    ck_assert_str_eq(info.units, "uJ");
    ck_assert_int_eq(info.component_index, component);
    ck_assert_int_eq(PAPI_get_event_component(code), component);
    ck_assert_int_eq(PAPI_get_eventset_component(create_set(info.symbol)), component);
    EXPECT_CODE(PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component), PAPI_ENOEVNT);
    ck_assert_int_ne(PAPI_get_component_info(PAPI_get_component_index("infiniband"))->disabled, 0);
    remove_temp_directory();
}

TEST(the_perf_event_prefix_is_optional_and_other_prefixes_name_the_cause)
{
    int set = create_set("perf_event:::perf::PAGE-FAULTS");
    long long faults;

    EXPECT_CODE(PAPI_add_named_event(set, "coretemp:::hwmon0:temp1_input"), PAPI_ENOEVNT);
    EXPECT_CONTAINS(capture_perror(), "cpu-temperature");
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, &faults));
    EXPECT_FAULTS(faults, PAGE_COUNT);
}

TEST(disabling_a_component_leaves_the_others)
{
    create_fake_packages();
    OK(PAPI_disable_component_by_name("rapl"));
    int set = create_set("powercap:::ENERGY_UJ:ZONE0");
    EXPECT_CODE(PAPI_add_named_event(set, "rapl:::PACKAGE_ENERGY:PACKAGE0"), PAPI_ECMP_DISABLED);
    remove_temp_directory();
}

/* Returns the names that `component` enumerates, each followed by a space. */
static const char *list_events(const char *component)
{
    static char names[4096];
    char *end = names;
    int code = PAPI_NATIVE_MASK, index = PAPI_get_component_index(component);

    *end = '\0';
    for (int modifier = PAPI_ENUM_FIRST; PAPI_enum_cmp_event(&code, modifier, index) == PAPI_OK;
         modifier = PAPI_ENUM_EVENTS) {
        OK(PAPI_event_code_to_name(code, end));
        end = stpcpy(end + strlen(end), " ");
    }
    return names;
}

#define PORT "sys/class/infiniband/mlx5_0/ports/2/counters/"
#define NET_HEADER "Inter-|   Receive  |  Transmit\n face |bytes packets|bytes packets\n"

TEST(network_names_select_an_interface_or_a_port)
{
    long long values[4];

    setenv("PMC_SYSROOT", enter_temp_directory(), 1);
    write_file("sys/class/net/eth0/operstate", "up\n");
    write_file("proc/net/dev", NET_HEADER "eth0: 100 1 0 0 0 0 0 0 200 2 0 0 0 0 0 0\n");
    write_file(PORT "port_rcv_data", "1000\n");
    write_file(PORT "port_xmit_packets", "10\n");
    int set = create_set("net:::eth0:rx:bytes");
    OK(PAPI_add_named_event(set, "net:::eth0:tx:packets"));
    OK(PAPI_add_named_event(set, "infiniband:::mlx5_0_2_ext:port_rcv_data"));
    OK(PAPI_add_named_event(set, "infiniband:::mlx5_0_2:port_xmit_packets"));
    OK(PAPI_start(set));
    write_file("proc/net/dev", NET_HEADER "eth0: 150 3 0 0 0 0 0 0 900 9 0 0 0 0 0 0\n");
    write_file(PORT "port_rcv_data", "1025\n");
    write_file(PORT "port_xmit_packets", "13\n");
    OK(PAPI_stop(set, values));
    ck_assert(values[0] == 50 && values[1] == 7 && values[2] == 25 && values[3] == 3);
    EXPECT_CONTAINS(list_events("net"), "net:::eth0:tx:bytes ");
    EXPECT_CONTAINS(list_events("infiniband"), "infiniband:::mlx5_0_2_ext:port_rcv_data ");
    remove_temp_directory();
}

TEST_IF(io_names_count_written_bytes, access("/proc/thread-self/io", R_OK) == 0)
{
    static const char buffer[3000];
    int set = create_set("io:::wchar"), fd = open("/dev/null", O_WRONLY);
    long long values[2];

    OK(PAPI_add_named_event(set, "appio:::WRITE_BYTES"));
    int error = PAPI_start(set);
    ssize_t length = fd < 0 ? -1 : write(fd, buffer, sizeof buffer);
    OK(error ?: PAPI_stop(set, values));
    ck_assert(length == 3000 && values[0] == 3000 && values[1] == 3000);
    close(fd);
}

TEST_IF(nvml_names_number_all_gpus_of_the_host, !is_in_guest())
{
    char path[PATH_MAX];
    long long values[2] = {5, 5};

    snprintf(path, sizeof path, "%s/tests/sources/.libs/libnvidia-ml.so.1",
             getenv("PMC_BUILDDIR") ?: ".");
    EXPECT(dlopen(path, RTLD_NOW), "%s", dlerror());
    unsetenv("CUDA_DEVICE_ORDER");
    setenv("CUDA_VISIBLE_DEVICES", "2,1", 1);
    int set = create_set("nvml:::Tesla_V100:device_1:power");
    OK(PAPI_add_named_event(set, "nvml:::Tesla_V100:device_2:temperature"));
    EXPECT_CODE(PAPI_add_named_event(set, "nvml:::Tesla_V100:device_0:power"), PAPI_ENOEVNT);
    OK(PAPI_start(set));
    OK(PAPI_accum(set, values));
    ck_assert_int_eq(values[0], 10 * STAND_IN_WATTS * 1000);
    ck_assert_int_eq(values[1], STAND_IN_DEGREES + 2);
    EXPECT_CONTAINS(list_events("nvml"), "nvml:::GPU:device_2:total_energy_consumption ");
}

static bool may_run_on_two_cpus(void)
{
    cpu_set_t mask;

    return sched_getaffinity(0, sizeof mask, &mask) == 0 && CPU_ISSET(0, &mask) &&
           CPU_ISSET(1, &mask);
}

TEST_IF(cpu_qualifier_counts_the_thread_while_it_is_on_that_cpu,
        have_perf() && may_run_on_two_cpus())
{
    int set = create_set("perf::PAGE-FAULTS:cpu=0");
    long long faults[3];

    OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS:cpu=1:u"));
    OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    pin_to_cpu(0);
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_read(set, faults));
    ck_assert_int_eq(faults[1], 0);

    pid_t child = fork();
    if (child == 0) {
        cause_page_faults(20 * PAGE_COUNT);
        _exit(EXIT_SUCCESS);
    }
    expect_exit(child, 0);
    pin_to_cpu(1);
    cause_page_faults(3 * PAGE_COUNT);
    OK(PAPI_stop(set, faults));
    EXPECT_RANGE(faults[0], PAGE_COUNT, 2 * PAGE_COUNT + FAULT_TOLERANCE);
    EXPECT_RANGE(faults[1], 3 * PAGE_COUNT, 3 * PAGE_COUNT + 4 * FAULT_TOLERANCE);
    EXPECT_RANGE(faults[0] + faults[1], faults[2] - FAULT_TOLERANCE, faults[2] + FAULT_TOLERANCE);
}

TEST_IF(cpu_qualifier_counts_instructions, have_pmu())
{
    long long instructions;

    pin_to_cpu(0);
    int set = create_set("PAPI_TOT_INS:cpu=0");
    OK(PAPI_start(set));
    run_loop(1'000'000);
    OK(PAPI_stop(set, &instructions));
    EXPECT_RANGE(instructions, 1'000'000 * LOOP_INSTRUCTIONS, 1'050'000 * LOOP_INSTRUCTIONS);
}

TEST_IF(cpu_qualifier_is_rejected_where_it_would_be_ignored, have_perf())
{
    int set = create_set("perf::PAGE-FAULTS:cpu=0");
    pmc_set *os_set;

    EXPECT_CODE(PAPI_add_named_event(set, "perf::CS:cpu=99999"), PAPI_ENOEVNT);
    EXPECT_CONTAINS(capture_perror(), "does not exist");
    EXPECT_CODE(PAPI_add_named_event(set, "app::cells:cpu=0"), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_overflow(set, get_event_code("perf::PAGE-FAULTS:cpu=0"), 100, 0,
                              (PAPI_overflow_handler_t)(void (*)(void))abort),
                PAPI_ENOEVNT);
    OK(pmc_set_create(&os_set,
                      &(struct pmc_set_opts){sizeof(struct pmc_set_opts), .component = "os"}));
    EXPECT_CODE(pmc_set_add(os_set, "page-faults:cpu=0"), PMC_EUNAVAIL);
    pmc_set_destroy(os_set);
}
