#include "pmc_report/overview.h"
#include "pmc_report/series.h"
#include "report/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print_views(struct run *run, struct view view)
{
    struct overview overview = create_overview(run, &view, &(struct source){}, nullptr);

    print_text(run, &view, &overview, nullptr);
    print_html(run, &view, &overview, nullptr);
    print_csv(run, &view);
    free_overview(&overview);
}

static void match_with_itself(struct run *run, const struct view *view)
{
    struct series series = {};

    add_run_to_series(&series, run, view);
    uint32_t *matches = match_regions(&series, &series);
    for (uint32_t r = 0; r < series.region_count; r++)
        if (matches[r] != r)
            abort();
    free(matches);
    free_series(&series);
}

/* pmc_report can show each report that it can read. No trace file is opened. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = tool_check_alloc(fmemopen((void *)data, size, "r"));
    struct view view = {.max_depth = UINT32_MAX, .width = 120};
    struct run run = {};

    if (pmc__report_read_threads(&run.report, file, pack_rows)) {
        for (size_t p = 0; p < run.report.process_count; p++)
            json_object_del(run.report.processes[p].metadata, "trace");
        open_run(&run);
        view.out = tool_check_alloc(fopen("/dev/null", "w"));
        print_views(&run, view);
        match_with_itself(&run, &view);
        view.is_flat = true;
        view.breakdown = BREAKDOWN_HOST;
        print_views(&run, view);
        fclose(view.out);
    }
    close_run(&run);
    fclose(file);
    return 0;
}
