/* The trace on every architecture and with hardware events. trace.py tests pmc_report --trace. */
#include "report/trace.h"
#include "fixture.h"

constexpr int CALL_COUNT = 3000; /* more than one block holds */

static void run_traced_calls(void)
{
    setenv("PMC_TRACE", "1", 1);
    OK(pmc_region_begin("outer"));
    for (int i = 0; i < CALL_COUNT; i++) {
        OK(pmc_region_begin("inner"));
        run_loop(i % 500 ? 10 : 100000);
        if (i % 1000 == 0)
            sleep_repeatedly(1);
        OK(pmc_region_end("inner"));
    }
    OK(pmc_region_end("outer"));
}

TEST(the_traced_calls_add_up_to_the_totals)
{
    const char *event = have_pmu() ? "instructions" : "context-switches";
    struct report report = {};
    struct trace trace;
    long long call_counts[2] = {}, sums[2] = {};
    bool is_exact = true;

    run_in_child(event, run_traced_calls);
    FILE *file = fopen("run.json", "re");
    ck_assert(file && pmc__report_read(&report, file));
    fclose(file);
    EXPECT(pmc__trace_load(&trace, &report, report.processes, nullptr, 0), "%s", trace.error);
    for (struct trace_call call; pmc__trace_read_call(&trace, &call);) {
        EXPECT(call.value_count == 1 && call.thread == 0, "the call has no value or no thread");
        EXPECT_RANGE(call.end_ns - trace.start_ns, call.begin_ns - trace.start_ns,
                     trace.end_ns - trace.start_ns);
        size_t level = report.regions[call.region].parent != 0;
        call_counts[level]++;
        sums[level] += (long long)call.values->value;
        is_exact &= call.values->status == PMC_EXACT;
    }
    pmc__trace_free(&trace);
    pmc__report_free(&report);
    ck_assert_int_eq(call_counts[0], 1);
    ck_assert_int_eq(call_counts[1], CALL_COUNT);
    if (!is_exact)
        skip("other users of the PMU caused multiplexing");
    ck_assert_int_eq(sums[0], get_count(REGION("outer"), event));
    ck_assert_int_eq(sums[1], get_count(REGION("outer", "inner"), event));
}
