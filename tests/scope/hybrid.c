/* A fake hybrid CPU: CPU 0 is one core type and CPU 1 another. A real core PMU counts only while
 * the thread is on its CPUs; PMC_BY_CPU makes the substitute software events do the same. */
#include "common.h"

static void create_fake_hybrid(void)
{
    skip_unless_perf();
    skip_unless_first_cpus(2);
    create_fake_machine("pack:1 core:2 pu:1");
    create_fake_pmu("cpu_core", "cpus", "0");
    create_fake_pmu("cpu_atom", "cpus", "1");
    write_fake_file("/sys/bus/event_source/devices/cpu_core/events/work", "event=2");
    write_fake_file("/sys/bus/event_source/devices/cpu_atom/events/work", "event=2");
}

static void run_one_unit_on_cpu0_and_two_on_cpu1(pmc_set *set)
{
    run_work_unit();
    pin_to_cpu(1);
    run_work_unit();
    run_work_unit();
    OK(pmc_set_stop(set, nullptr, 0));
}

TEST_LOOP(the_total_is_exact_and_split_by_core_type, 2)
{
    create_fake_hybrid();
    pmc_set *set = start_set(_i ? "process" : "thread", PMC_BY_CPU, "work,page-faults");
    run_one_unit_on_cpu0_and_two_on_cpu1(set);
    ck_assert_int_eq(read_total(set).status, PMC_EXACT);
    EXPECT_WORK_UNITS(read_total(set).value, 3);

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CORE_TYPE);
    ck_assert_uint_eq(pmc_breakdown_size(parts), 2);
    for (size_t event = 0; event < 2; event++) {
        EXPECT_WORK_UNITS(get_part_value(parts, "cpu_core", event).value, 1);
        EXPECT_WORK_UNITS(get_part_value(parts, "cpu_atom", event).value, 2);
        ck_assert_int_eq(get_part_value(parts, "cpu_atom", event).status, PMC_EXACT);
    }
    expect_parts_add_up(set, PMC_LEVEL_CORE_TYPE);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

/* Without PMC_BY_CPU each fake PMU counts on every CPU, so they are given different events. */
TEST(a_plain_set_is_split_by_the_pmu_of_each_counter)
{
    create_fake_hybrid();
    write_fake_file("/sys/bus/event_source/devices/cpu_atom/events/work", "event=9");
    pmc_set *set = start_set("thread", 0, "work,page-faults");
    run_work_unit();
    OK(pmc_set_stop(set, nullptr, 0));

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_CORE_TYPE);
    EXPECT_WORK_UNITS(get_part_value(parts, "cpu_core", 0).value, 1);
    ck_assert_uint_eq(get_part_value(parts, "cpu_atom", 0).value, 0);
    ck_assert_int_eq(get_part_value(parts, "cpu_core", 1).status, PMC_NOT_COUNTED);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST_IF(a_cpu_scope_opens_each_core_type_on_its_own_cpus, have_cpu_scope())
{
    skip_unless_cpu_scope();
    create_fake_hybrid();
    pmc_set *both = start_set("system", 0, "work");
    pmc_set *small = start_set("core:1", 0, "work");
    run_one_unit_on_cpu0_and_two_on_cpu1(small);
    OK(pmc_set_stop(both, nullptr, 0));

    pmc_breakdown *parts = create_breakdown(small, PMC_LEVEL_CORE_TYPE);
    ck_assert_uint_eq(pmc_breakdown_size(parts), 1);
    ck_assert_uint_ge(get_part_value(parts, "cpu_atom", 0).value, 2 * PAGES);
    ck_assert_int_eq(read_total(both).status, PMC_EXACT);
    ck_assert_uint_ge(read_total(both).value, read_total(small).value + PAGES);
    expect_parts_add_up(both, PMC_LEVEL_CORE_TYPE);
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(both);
    pmc_set_destroy(small);
}
