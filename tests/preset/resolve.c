/* Presets on fake machines. */
#include "definitions/cpu.h"
#include "definitions/names.h"
#include "event/event.h"
#include "preset/fixture.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>

static void expect_formula(const char *name, const char *formula)
{
    struct event *event;

    OK(pmc__event_resolve(&event, name));
    EXPECT_TEXT(event->formula, formula);
    pmc__event_free(event);
}

static void expect_unavailable(const char *name, const char *message)
{
    struct event *event;

    EXPECT_CODE(pmc__event_resolve(&event, name), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS(message);
}

TEST(a_preset_is_weighted_raw_codes)
{
    struct event *event;

    use_fake_cpu("intel-6-9e");
    OK(pmc__event_resolve(&event, "papi_dp_ops:k"));
    EXPECT_TEXT(event->canonical, "flops-dp");
    EXPECT(event->modes == MODE_KERNEL && event->term_count == 3, "wrong modes or terms");
    EXPECT(event->terms[2].descriptor.type == PERF_TYPE_RAW &&
               event->terms[2].descriptor.config == 0x10c7 && event->terms[2].weight == 4,
           "wrong third term");
    EXPECT(strstr(event->description, "not x87"), "%s lacks its note", event->description);
    pmc__event_free(event);
    expect_formula("L2D-Misses", "L2_RQSTS.ALL_DEMAND_MISS[r2724] - L2_RQSTS.CODE_RD_MISS[r2424]");
}

TEST(each_of_papis_names_resolves_or_has_a_reason)
{
    struct event *event;
    size_t count = 0;

    use_fake_cpu("intel-6-8f");
    for (const char *name; (name = pmc__get_papi_name(count)); count++) {
        int error = pmc__event_resolve(&event, name);

        EXPECT(error == 0 || error == PMC_EUNAVAIL, "%s: %s", name, pmc_last_error());
        if (!error)
            pmc__event_free(event);
    }
    EXPECT(count == 110, "there are %zu", count);
    expect_unavailable("PAPI_CA_SNP", "PMC_DEFINITIONS");
    EXPECT_CODE(pmc__event_resolve(&event, "PAPI_TOT_INZ"), PMC_ENAME);
    EXPECT_ERROR_CONTAINS("PAPI_TOT_INS");

    OK(pmc__event_resolve(&event, "PAPI_TOT_INS"));
    EXPECT(event->terms[0].descriptor.type == PERF_TYPE_HARDWARE &&
               event->terms[0].descriptor.config == PERF_COUNT_HW_INSTRUCTIONS && !event->fallback,
           "not perf's instructions");
    pmc__event_free(event);
}

TEST(what_a_cpu_cannot_count_is_refused_with_the_reason)
{
    use_fake_cpu("intel-6-3c");
    expect_unavailable("flops", "Haswell");
    use_fake_cpu("amd-19-01");
    expect_unavailable("PAPI_DP_OPS", "single from double");
    use_fake_cpu("power10");
    expect_unavailable("flops", "flop-rate");
}

TEST(a_cpu_with_no_table_has_the_kernels_events)
{
    use_fake_cpu("intel-7-01");
    EXPECT(!pmc__get_cpu(0).table->name, "it has a table");
    expect_formula("PAPI_L1_DCM", "L1-dcache-load-misses");
    expect_unavailable("flops", "no table");
}

TEST(a_hybrid_cpu_has_terms_for_each_core_type)
{
    struct event *event;

    use_fake_cpu("intel-6-97");
    create_fake_pmu("cpu_core", 4, "0-3");
    create_fake_pmu("cpu_atom", 10, "4-7");
    OK(pmc__event_resolve(&event, "itlb-misses"));
    EXPECT(event->term_count == 2, "%zu terms", event->term_count);
    EXPECT(event->terms[0].descriptor.type == 4 && event->terms[0].descriptor.config == 0xe11,
           "wrong cpu_core term");
    EXPECT(event->terms[1].descriptor.type == 10 && event->terms[1].descriptor.config == 0xe85,
           "wrong cpu_atom term");
    pmc__event_free(event);

    expect_unavailable("flops", "flops@cpu_core");
    expect_unavailable("flops@cpu_atom", "Gracemont");
    expect_unavailable("flops@cpu_large", "that PMU");
    OK(pmc__event_resolve(&event, "flops@cpu_core"));
    EXPECT(event->term_count == 4 && event->terms[3].descriptor.type == 4, "wrong terms");
    pmc__event_free(event);
}

TEST(a_generic_event_can_be_limited_to_one_core_type)
{
    struct event *event;

    use_fake_cpu("intel-6-97");
    create_fake_pmu("cpu_core", 4, "0-3");
    create_fake_pmu("cpu_atom", 10, "4-7");
    expect_unavailable("stalled-cycles-frontend", "stalled-cycles-frontend@cpu_core counts");
    expect_unavailable("stalled-cycles-backend@cpu_atom", "Gracemont");
    expect_unavailable("cycles@cpu_large", "that PMU");
    expect_formula("PAPI_RES_STL@cpu_core", "CYCLE_ACTIVITY.STALLS_TOTAL[r40004a3]@cpu_core");
    OK(pmc__event_resolve(&event, "cycles@cpu_atom"));
    ck_assert(event->term_count == 1 && event->terms->descriptor.config == UINT64_C(10) << 32);
    pmc__event_free(event);
}

TEST(nova_lake_has_a_table_for_each_core_type)
{
    use_fake_cpu("intel-12-03");
    create_fake_pmu("cpu_core", 4, "0-3");
    create_fake_pmu("cpu_atom", 10, "4-7");
    expect_formula("l1d-misses", "L1D.L0_REPLACEMENT[r151]@cpu_core + "
                                 "MEM_LOAD_UOPS_RETIRED.L1_MISS[r2d1]@cpu_atom");
}

TEST(a_second_umask_needs_a_kernel_that_programs_it)
{
    use_fake_cpu("intel-6-bd");
    create_fake_pmu("cpu", 4, "0");
    write_fake_file("sys/bus/event_source/devices/cpu/format/umask", "config:8-15\n");
    expect_unavailable("conditional-branches", "bits 40 to 47");
    expect_formula("untaken-branches", "BR_INST_RETIRED.COND_NTAKEN[r10c4]");
    write_fake_file("sys/bus/event_source/devices/cpu/format/umask", "config:8-15,40-47\n");
    expect_formula("conditional-branches", "BR_INST_RETIRED.COND[r100000011c4]");
}

TEST(papi_names_count_what_papi_documents)
{
    use_fake_cpu("intel-6-8f");
    expect_formula("PAPI_L2_TCM", "LONGEST_LAT_CACHE.REFERENCE[r4f2e]");
    expect_formula("PAPI_BR_PRC", "BR_INST_RETIRED.COND[r11c4] - BR_MISP_RETIRED.COND[r11c5]");
    use_fake_cpu("amd-19-11");
    expect_formula("PAPI_TLB_DM", "ls_l1_d_tlb_miss.all[rff45]");
    use_fake_cpu("amd-19-01");
    expect_unavailable("PAPI_FAD_INS", "operations, but not instructions");
}

TEST_LOOP(arm_counts_retired_mispredictions_where_it_can, 2)
{
    const struct pmc_metric *metric;

    use_fake_cpu("arm-41-d0c");
    create_fake_arm_pmu("armv8_pmuv3_0", 8, "0");
    if (_i)
        write_fake_file("sys/bus/event_source/devices/armv8_pmuv3_0/events/br_mis_pred_retired",
                        "event=0x22\n");
    OK(pmc_metric_find(&metric, "branch-miss-ratio"));
    expect_formula(metric->events[0], _i ? "BR_MIS_PRED_RETIRED[r22]" : "branch-misses");
    expect_formula("PAPI_BR_MSP", _i ? "BR_MIS_PRED_RETIRED[r22]" : "branch-misses");
}

TEST(three_core_types_get_three_tables)
{
    use_fake_cpu("intel-6-c5");
    create_fake_pmu("cpu_core", 4, "0-3");
    create_fake_pmu("cpu_atom", 10, "4-7");
    create_fake_pmu("cpu_lowpower", 11, "8-9");
    expect_formula("pipeline-slots",
                   "TOPDOWN.SLOTS_P[r1a4]@cpu_core + 8*cycles@cpu_atom + 6*cycles@cpu_lowpower");
}

TEST(panther_lake_has_its_own_branch_codes)
{
    use_fake_cpu("intel-6-cc");
    create_fake_pmu("cpu_core", 4, "0-3");
    create_fake_pmu("cpu_atom", 10, "4-7");
    expect_formula("PAPI_BR_CN",
                   "BR_INST_RETIRED.COND[r7c4]@cpu_core + BR_INST_RETIRED.COND[r7c4]@cpu_atom");
}

TEST(arm_uses_only_events_that_the_pmu_lists)
{
    use_fake_cpu("arm-41-d05,arm-41-d0c");
    create_fake_arm_pmu("little", 8, "0-3");
    create_fake_arm_pmu("big", 9, "4-7");
    expect_formula("l1d-misses", "L1D_CACHE_REFILL[r3]@little + L1D_CACHE_REFILL[r3]@big");
    expect_formula("loads@big", "LD_SPEC[r70]@big");
    expect_unavailable("loads", "LD_RETIRED");
}

TEST(an_emulated_neoverse_has_none_of_its_own_events)
{
    use_fake_cpu("arm-41-d40");
    create_fake_pmu("armv8_pmuv3", 8, "0");
    expect_unavailable("flops", "does not have");
}

TEST(this_cpu_is_identified)
{
    unsetenv("PMC_CPU");
#if defined(__aarch64__)
    EXPECT(pmc__get_cpu(0).table->name, "every arm64 CPU has the architectural events");
#elif defined(__arm__) || defined(__powerpc__)
    if (!is_in_guest())
        skip("the CPU is known only in the guests");
    const char *name = pmc__get_cpu(0).table->name;
    EXPECT(name && (strstr(name, "A15") || strstr(name, "POWER9")), "it is %s", name ? name : "?");
#elif defined(__x86_64__)
    struct pmc_machine *machine;
    char model[32];

    OK(pmc_machine_describe(&machine));
    snprintf(model, sizeof model, "-%x-%02x", machine->cpu_family, machine->cpu_model);
    pmc_machine_destroy(machine);
    struct cpu cpu = pmc__get_cpu(0);
    if (!*cpu.id)
        skip("neither Intel nor AMD");
    EXPECT(strstr(cpu.id, model), "%s lacks %s", cpu.id, model);
#else
    skip("no machine of this kind is known");
#endif
}

TEST(the_table_replaces_the_generic_stall_events_after_zen_1)
{
    struct event *event;

    use_fake_cpu("amd-17-31");
    OK(pmc__event_resolve(&event, "idle-cycles-frontend"));
    ck_assert(event->term_count == 1 && event->terms->descriptor.config == 0xa9 &&
              !event->fallback);
    EXPECT_TEXT(event->description, "Cycles with no instruction to issue");
    pmc__event_free(event);
    EXPECT_CODE(pmc__event_resolve(&event, "PAPI_RES_STL"), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("no event for back-end stall cycles");

    setenv("PMC_CPU", "amd-17-01", 1);
    OK(pmc__event_resolve(&event, "stalled-cycles-backend"));
    ck_assert_uint_eq(event->terms->descriptor.type, PERF_TYPE_HARDWARE);
    pmc__event_free(event);
}
