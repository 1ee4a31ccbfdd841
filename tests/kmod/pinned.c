/* Tests pmcapi_kernel.h through the example module. */
#include "fixture.h"

#include <fcntl.h>
#include <stdio.h>

#define EXAMPLE "pmcapi_example"
#define MEASURE "/sys/module/" EXAMPLE "/parameters/measure"

static long measure_loop(const char *iterations)
{
    write_file("/sys/module/" EXAMPLE "/parameters/turns", iterations);
    return read_number(MEASURE);
}

TEST_IF(kernel_code_counts_a_known_loop, have_pmu())
{
    install_module("");
    offline_other_cpus();
    EXPECT_SUCCESS(load_module(EXAMPLE, ""));
    long first_count = measure_loop("10000");
    long count_per_10000 = measure_loop("20000") - first_count;
    ck_assert_int_eq(count_per_10000 % 10000, 0);
    EXPECT_RANGE(count_per_10000, 20000, 30000);
    EXPECT_RANGE(first_count - count_per_10000, 1, 400);
    EXPECT_ERRNO(unload_module("pmcapi"), EWOULDBLOCK);
}

static int load_example_with_events(int event_count)
{
    char parameters[64];

    snprintf(parameters, sizeof parameters, "configs=%.*s", 2 * event_count - 1,
             "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1");
    return load_module(EXAMPLE, parameters);
}

TEST_IF(pinned_counters_that_do_not_fit_are_rejected_and_released, have_pmu())
{
    install_module("");
    pin_to_cpu(0);
    int counter_count = count_free_counters();
    EXPECT_ERRNO(load_example_with_events(counter_count + 1), EBUSY);
    EXPECT_SUCCESS(load_example_with_events(counter_count));
    EXPECT_SUCCESS(unload_module(EXAMPLE));
}

TEST_IF(a_pinned_read_fails_once_its_counter_is_not_active, have_four_cpus())
{
    char string[32];

    install_module("");
    EXPECT_SUCCESS(load_module(EXAMPLE, "cpu=1 type=1 configs=1"));
    ck_assert_int_gt(measure_loop("60000"), 0);
    int cpu = open_cpu_online_file(1);
    write_string(cpu, "0");
    write_string(cpu, "1");
    EXPECT_ERRNO(read(open(MEASURE, O_RDONLY), string, sizeof string), EBUSY);
    EXPECT_SUCCESS(unload_module(EXAMPLE));
    expect_untainted_kernel();
}
