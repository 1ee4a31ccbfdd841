/* An Arm PMU takes any code, so the library must refuse those that would count 0. */
#include "event/helpers.h"

#define FILES "format/event=config:0-15 events/inst_retired=event=0x0008 "

TEST(a_common_code_must_be_listed)
{
    static const struct expectation rows[] = {
        {"r8", 0, "type=4 config=0x8"},
        {"r4005", 0, "type=4 config=0x4005"},
        {"r70", 0, "type=4 config=0x70"},
        {"L1-dcache-stores", 0, "type=3 config=0x100"},
        {"r3", PMC_EUNAVAIL, "does not list l1d_cache_refill for the PMU armv8_pmuv3_0"},
        {"r10003", PMC_EUNAVAIL, "does not list l1d_cache_refill "},
        {"cpu/event=0x3f/", PMC_EUNAVAIL, "does not list stall_slot "},
        {"armv8_pmuv3_0/config=0x4004/", PMC_EUNAVAIL, "does not list cnt_cycles "},
    };

    use_fake_cpu("unknown");
    create_fake_pmu_files("armv8_pmuv3_0", "type=108 cpus=0 " FILES "events/l1d_cache=event=0x0004 "
                                           "events/stall_backend_mem=event=0x4005");
    EXPECT_ALL(rows);
}

TEST(each_core_type_must_list_it)
{
    static const struct expectation rows[] = {
        {"r4", PMC_EUNAVAIL, "for the PMU armv9_cortex_a510"},
        {"armv9_cortex_x2/r4/", 0, "type=109 config=0x4 pmu=armv9_cortex_x2 cpus=1"},
    };

    use_fake_cpu("unknown");
    create_fake_pmu_files("armv9_cortex_a510", "type=108 cpus=0 " FILES);
    create_fake_pmu_files("armv9_cortex_x2", "type=109 cpus=1 " FILES "events/l1d_cache=event=4");
    EXPECT_ALL(rows);
}

TEST_IF(the_guests_refuse_what_the_emulator_lacks, have_pmu() && is_in_guest())
{
    static const char *const names[] = {"r3",           "r40",           "cpu/event=0x12/",
                                        "cache-misses", "branch-misses", "L1-dcache-load-misses",
                                        "l1d-misses",   "PAPI_BR_INS"};
    pmc_set *set;

    if (!is_in_guest() || strncmp(pmc__get_core_type(0)->name, "armv", 4) != 0)
        skip("needs an Arm guest");
    OK(pmc_set_create(&set, nullptr));
    for (int i = 0; i < COUNT_OF(names); i++)
        EXPECT(pmc_set_add(set, names[i]) == PMC_EUNAVAIL, "%s is not refused", names[i]);
    pmc_set_destroy(set);
}
