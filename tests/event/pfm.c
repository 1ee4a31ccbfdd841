/* libpfm4's names on a forced CPU model, and sharing libpfm4 with the host program. */
#include "event/helpers.h"
#include "perf_common/names/pfm_loader.h"
#include "perf_common/names/resolvers.h"
#include <pthread.h>
#include <sched.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only libpfm4 knows this one, on every architecture. */
#define PFM_NAME "perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS"

static bool is_pfm_initialised(void)
{
    return pfm_get_pmu_info(PFM_PMU_NONE, nullptr) != PFM_ERR_NOINIT;
}

static bool can_resolve(const char *name)
{
    struct event *event;
    int result = pmc__event_resolve(&event, name);

    pmc__event_free(event);
    return result == 0;
}

/* Calls the resolver directly, because the cache would answer all but the first call. */
static bool can_resolve_with_pfm(void)
{
    struct event *event;

    OK(pmc__event_create(&event, PFM_NAME, MODE_DEFAULT));
    int result = pmc__resolve_pfm(event, PFM_NAME);
    pmc__event_free(event);
    return result == 0;
}

static void force_pfm_pmu(const char *name)
{
    char event[64];

    setenv("LIBPFM_FORCE_PMU", name, 1);
    snprintf(event, sizeof event, "%s::INST_RETIRED", name);
    if (pfm_initialize() != PFM_SUCCESS || pfm_find_event(event) < 0)
        skip("this architecture's libpfm4 lacks that CPU");
    use_fake_cpu("unknown");
}

TEST(portable_names_do_not_start_libpfm4)
{
    static const char *const names[] = {
        "cycles", "branches", "PAPI_TOT_INS", "perf::TASK-CLOCK:u=1:k=1",
        "r1",     "mem:0x8",  "energy-pkg"};

    use_fake_cpu("unknown");
    for (int i = 0; i < COUNT_OF(names); i++)
        EXPECT(can_resolve(names[i]), "%s", pmc_last_error());
    ck_assert(!is_pfm_initialised());
}

TEST(intel_names)
{
    static const struct expectation rows[] = {
        {"INST_RETIRED:ANY_P", 0, "type=4 config=0xc0"},
        {"icl::inst_retired.any_p:u:c=2:i=1", 0, "type=4 config=0x28000c0"},
        {"OCR:DEMAND_DATA_RD_ANY_RESPONSE", 0, "type=4 config=0x1b7 config1=0x10001"},
        {"INST_RETIRED:ANYP", PMC_ENAME, "did you mean INST_RETIRED:ANY_P?"},
        {"inst_retired:anyp", PMC_ENAME, "did you mean INST_RETIRED:ANY_P?"},
        {"MEM_LOAD_RETIRED", PMC_EINVAL, "needs a unit mask"},
        {"INST_RETIRED:ANY_P:c=999", PMC_EINVAL, "INST_RETIRED"},
        {"INST_RETIRED:ANY_P:cpu=x", PMC_EINVAL, "one CPU"},
        {"INST_RETIRED:ANY_P:mg=1", PMC_EINVAL, "only modes"},
    };

    force_pfm_pmu("icl");
    EXPECT_ALL(rows);
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "icl::INST_RETIRED:ANY_P"), "count|");
}

TEST_LOOP(names_have_the_codes_of_intels_lists, 3)
{
    static const char *const pmus[] = {"spr", "icx", "skx"};
    static const struct expectation rows[][9] = {
        {{"TOPDOWN.BAD_SPEC_SLOTS", 0, "type=4 config=0x4a4"},
         {"TOPDOWN.BACKEND_BOUND_SLOTS", 0, "type=4 config=0x2a4"},
         {"TOPDOWN.BR_MISPREDICT_SLOTS", 0, "type=4 config=0x8a4"},
         {"spr::topdown:memory_bound_slots:c=2", 0, "type=4 config=0x20010a4"},
         {"TOPDOWN.SLOTS", 0, "type=4 config=0x400"},
         {"INT_MISC.UNKNOWN_BRANCH_CYCLES", 0, "type=4 config=0x40ad config1=0x7"},
         {"ARITH.IDIV_ACTIVE", 0, "type=4 config=0x10008b0"},
         {"UOPS_RETIRED.MS", 0, "type=4 config=0x4c2 config1=0x8"},
         {"MEM_TRANS_RETIRED.STORE_SAMPLE", 0, "type=4 config=0x2cd"}},
        {{"TOPDOWN.BACKEND_BOUND_SLOTS", 0, "type=4 config=0x2a4"},
         {"MEM_LOAD_MISC_RETIRED.UC", 0, "type=4 config=0x4d4"}},
        {{"UOPS_RETIRED.STALL_CYCLES", 0, "type=4 config=0x18002c2"},
         {"UOPS_RETIRED.TOTAL_CYCLES", 0, "type=4 config=0x108002c2"}},
    };

    force_pfm_pmu(pmus[_i]);
    expect_all(rows[_i], _i ? 2 : COUNT_OF(rows[0]));
}

TEST(a_cached_event_keeps_all_its_fields)
{
    static const struct expectation rows[] = {
        {"OCR:DEMAND_DATA_RD_ANY_RESPONSE", 0, "type=4 config=0x1b7 config1=0x10001"},
        {"INST_RETIRED:ANY_P", 0, "type=4 config=0xc0"},
    };
    struct event *first, *second;

    force_pfm_pmu("icl");
    OK(pmc__event_resolve(&first, "INST_RETIRED:ANY_P"));
    EXPECT_ALL(rows);
    pfm_terminate();
    EXPECT_ALL(rows);
    OK(pmc__event_resolve(&second, "INST_RETIRED:ANY_P:k"));
    ck_assert(!is_pfm_initialised() && second->modes == MODE_KERNEL && *first->description);
    EXPECT_TEXT(second->description, first->description);
    EXPECT_TEXT(second->canonical, first->canonical);
    pmc__event_free(first);
    pmc__event_free(second);
}

TEST(a_name_of_one_core_type_needs_its_prefix)
{
    static const struct expectation rows[] = {
        {"INST_RETIRED:ANY_P", PMC_EUNAVAIL, "lacks it for the cpu_atom cores"},
        {"icl::INST_RETIRED:ANY_P", 0, "type=4 config=0xc0 pmu=cpu_core cpus=0"},
    };

    force_pfm_pmu("icl");
    create_fake_pmu("cpu_core", 4, "0");
    create_fake_pmu("cpu_atom", 110, "1");
    EXPECT_ALL(rows);
}

TEST(an_event_that_an_arm_core_lacks_is_refused)
{
    static const struct expectation rows[] = {
        {"arm_ac57::INST_RETIRED", 0, "type=108 config=0x8"},
        {"arm_ac57::L1D_CACHE_REFILL", PMC_EUNAVAIL, "would count 0"},
    };

    force_pfm_pmu("arm_ac57");
    create_fake_pmu_files("armv8_pmuv3", "type=108 cpus=0 events/inst_retired=event=0x0008");
    EXPECT_ALL(rows);
}

TEST(the_host_may_initialise_and_terminate_libpfm4)
{
    skip_unless_perf();
    use_fake_cpu("unknown");
    ck_assert(can_resolve_with_pfm());
    ck_assert_int_eq(pfm_initialize(), PFM_SUCCESS);
    ck_assert(can_resolve_with_pfm());
    ck_assert_int_ge(pfm_find_event("perf::TASK-CLOCK"), 0);
    pfm_terminate();
    ck_assert(can_resolve_with_pfm());
}

TEST_IF(tracepoints_are_read_only_for_the_host, is_guest_root())
{
    use_fake_cpu("unknown");
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/sys/kernel/debug", "debugfs", 0, nullptr) != 0)
        skip("no debugfs");
    ck_assert_int_eq(pfm_initialize(), PFM_SUCCESS);
    bool has_tracepoints =
        pfm_find_event("perf::sched:sched_switch") >= 0; /* depends on the build */
    pfm_terminate();

    OK(pmc__pfm_ref());
    ck_assert_int_lt(pfm_find_event("perf::sched:sched_switch"), 0);
    ck_assert(can_resolve_with_pfm());
    pmc__pfm_unref();
    ck_assert(prctl(PR_GET_SECCOMP) == 0 && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0);

    ck_assert_int_eq(pfm_initialize(), PFM_SUCCESS);
    ck_assert((pfm_find_event("perf::sched:sched_switch") >= 0) == has_tracepoints);
}

static bool done;

static void *resolve_until_done(void *failed)
{
    do {
        if (!can_resolve_with_pfm())
            __atomic_store_n((bool *)failed, true, __ATOMIC_RELAXED);
        sched_yield();
    } while (!__atomic_load_n(&done, __ATOMIC_RELAXED));
    return nullptr;
}

TEST(threads_and_forks_resolve_concurrently)
{
    pthread_t threads[2];
    bool failed = false;
    int status;

    skip_unless_perf();
    use_fake_cpu("unknown");
    for (int i = 0; i < COUNT_OF(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], nullptr, resolve_until_done, &failed), 0);
    ck_assert(can_resolve_with_pfm());
    /* A sanitizer's allocator may stay locked in a child. */
    for (int i = 0; !SANITIZER_ENABLED && i < 10; i++) {
        pid_t child = fork();

        if (child == 0)
            _exit(!can_resolve_with_pfm());
        EXPECT(waitpid(child, &status, 0) == child && status == 0, "child %d failed", i);
    }
    __atomic_store_n(&done, true, __ATOMIC_RELAXED);
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], nullptr);
    ck_assert(!failed);
}
