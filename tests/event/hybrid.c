#include "event/helpers.h"

#include <sched.h>

#define BIG " pmu=cpu_core cpus=0-7"
#define SMALL " pmu=cpu_atom cpus=8-11"

TEST(intel_names_each_pmu_in_config)
{
    static const struct expectation rows[] = {
        {"instructions", 0, "type=0 config=0x6800000001" BIG "\ntype=0 config=0x6e00000001" SMALL},
        {"LLC-loads", 0, "type=3 config=0x6800000002" BIG "\ntype=3 config=0x6e00000002" SMALL},
        {"r3c", 0, "type=104 config=0x3c" BIG "\ntype=110 config=0x3c" SMALL},
        {"cpu/event=0x3c/", 0, "type=104 config=0x3c" BIG "\ntype=110 config=0x3c" SMALL},
        {"cpu_atom/cycles/", 0, "type=0 config=0x6e00000000" SMALL},
        {"topdown-retiring", 0,
         "type=104 config=0x400" BIG " times=0\ntype=104 config=0x8000" BIG
         "\ntype=110 config=0xc2" SMALL},
        {"slots", PMC_EUNAVAIL, "cpu_core/slots/ counts"},
        {"page-faults", 0, "type=1 config=0x2"},
    };

    use_fake_cpu("unknown");
    create_fake_pmu_files(
        "cpu_core", "type=104 cpus=0-7 " X86_FORMAT
                    "events/slots=event=0,umask=4 events/topdown-retiring=event=0,umask=0x80");
    create_fake_pmu_files("cpu_atom",
                          "type=110 cpus=8-11 " X86_FORMAT "events/topdown-retiring=event=0xc2");
    EXPECT_ALL(rows);
}

#define ARM_FILES "format/event=config:0-15 events/inst_retired=event=0x0008"
#define BOTH_CLUSTERS                                                                        \
    "type=108 config=0x8 pmu=armv8_pmuv3_0 cpus=0-3\ntype=109 config=0x8 pmu=armv8_pmuv3_1 " \
    "cpus=4-5"

TEST(arm_uses_each_pmus_own_event)
{
    static const struct expectation rows[] = {
        {"instructions", 0, BOTH_CLUSTERS},
        {"INST_RETIRED", 0, BOTH_CLUSTERS},
        {"armv8_pmuv3/inst_retired/", 0, BOTH_CLUSTERS},
    };

    use_fake_cpu("unknown");
    create_fake_pmu_files("armv8_pmuv3_0", "type=108 cpus=0-3 " ARM_FILES);
    create_fake_pmu_files("armv8_pmuv3_1", "type=109 cpus=4-5 " ARM_FILES);
    EXPECT_ALL(rows);
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "armv8_pmuv3_1/inst_retired/"), "count|");
}

TEST(one_core_pmu_is_not_hybrid)
{
    use_fake_cpu("unknown");
    create_fake_pmu_files("armv8_pmuv3_0", "type=108 cpus=0-3 " ARM_FILES);
    expect_all(&(struct expectation){"instructions", 0, "type=0 config=0x1"}, 1);
}

/* Two core types of one CPU each, whose "instructions" are the software PMU's page faults. */
TEST(a_hybrid_total_is_exact_and_has_a_breakdown)
{
    enum { ON_BIG = 3000, ON_LITTLE = 1000 };
    struct pmc_set_opts opts = {.size = sizeof opts, .flags = PMC_BY_CPU};
    pmc_breakdown *split;
    struct pmc_value total;
    cpu_set_t cpus;
    pmc_set *set;

    skip_unless_perf();
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || !CPU_ISSET(0, &cpus) ||
        !CPU_ISSET(1, &cpus))
        skip("needs CPUs 0 and 1");
    if (SANITIZER_ENABLED)
        skip("a sanitizer adds faults");
    use_fake_cpu("unknown");
    create_fake_pmu_files("big", "type=1 cpus=0 events/inst_retired=config=2");
    create_fake_pmu_files("little", "type=1 cpus=1 events/inst_retired=config=2");
    OK(pmc_set_create(&set, &opts));
    OK(pmc_set_add(set, "instructions"));
    /* The first round faults in the code. */
    for (int round = 0; round < 2; round++) {
        char *for_big = map_fresh_pages(ON_BIG);
        char *for_little = map_fresh_pages(ON_LITTLE);

        OK(pmc_set_start(set));
        pin_to_cpu(0);
        touch_pages(for_big, ON_BIG);
        pin_to_cpu(1);
        touch_pages(for_little, ON_LITTLE);
        OK(pmc_set_stop(set, nullptr, 0));
    }

    OK(pmc_set_read_detail(set, &total, 1));
    ck_assert_int_eq(total.status, PMC_EXACT);
    ck_assert_uint_eq(total.value, ON_BIG + ON_LITTLE);
    OK(pmc_set_breakdown(set, PMC_LEVEL_CORE_TYPE, &split));
    ck_assert_uint_eq(pmc_breakdown_size(split), 2);
    EXPECT_TEXT(pmc_breakdown_object(split, 1)->name, "little");
    ck_assert_uint_eq(pmc_breakdown_values(split, 0)->value, ON_BIG);
    ck_assert_uint_eq(pmc_breakdown_values(split, 1)->value, ON_LITTLE);
    pmc_breakdown_destroy(split);
    pmc_set_destroy(set);
}
