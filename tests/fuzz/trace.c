#include "pmc_report/trace_rates.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The stored inputs have this process ID. */
static const struct report *get_report(void)
{
    static struct report report;

    if (report.process_count == 0) {
        json_t *metadata = json_pack("{ss}", "id", "0123456789abcdef");
        if (!pmc__report_add_process(&report, metadata) ||
            pmc__report_intern_region(&report, 0, "run", strlen("run")) < 0)
            abort();
        json_decref(metadata);
    }
    return &report;
}

static void check_calls(struct trace *trace, const struct report *report)
{
    struct rate_bins bins = create_rate_bins(trace);

    for (struct trace_call call; pmc__trace_read_call(trace, &call);) {
        if (call.region >= report->region_count || (int64_t)(call.end_ns - call.begin_ns) < 0 ||
            strlen(call.name) > TRACE_MAX_FILE_SIZE)
            abort();
        for (size_t i = 0; i < call.value_count; i++)
            if (call.values[i].event >= trace->event_count ||
                call.values[i].status > PMC_NOT_COUNTED)
                abort();
        add_call_to_bins(&bins, &call);
    }
    free_rate_bins(&bins);
}

/* An input is either rejected with a message, or has only valid calls. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct report *report = get_report();
    trace_word *words = malloc(size ? size : 1);
    struct trace trace;

    if (!words)
        abort();
    memcpy(words, data, size);
    if (pmc__trace_parse(&trace, report, report->processes, words, size))
        check_calls(&trace, report);
    else if (!*trace.error)
        abort();
    pmc__trace_free(&trace);
    return 0;
}
