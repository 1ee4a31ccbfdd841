/* pmc_stat: counts events of a command, of running processes or of the machine. */
#include "source.h"

#include <sys/wait.h>
#include <unistd.h>

static void add_time(struct stats *stats, struct timeval time)
{
    stats_add(stats, (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3, PMC_EXACT, 1);
}

static void show_progress(unsigned run, unsigned run_count)
{
    if (run_count == 1 || !isatty(STDERR_FILENO))
        return;
    /* The carriage return lets the command's own output overwrite the line. */
    fprintf(stderr, run <= run_count ? "\033[Krun %u of %u\r" : "\033[K", run, run_count);
    fflush(stderr);
}

/* An interrupted run would distort the mean, so it is reported only if it is the first. On return,
 * launch->status is the status of the run that was killed, or else of the last run that failed. */
static int run_repeatedly(struct report *report, struct source *source, struct launch *launch,
                          struct output *out)
{
    unsigned run_count = report->options->run_count, failure_count = 0;
    int failed_status = 0, error = 0;
    bool is_interrupted = false;

    for (unsigned run = 1; run <= run_count && !error && !is_interrupted; run++) {
        show_progress(run, run_count);
        error = source->run(source, launch, out);
        is_interrupted = launch->interrupted || WIFSIGNALED(launch->status);
        if (error || (is_interrupted && run > 1))
            break;
        source->collect(source, report);
        if (report->options->command && !report->options->simulate) {
            add_time(&report->user_ns, launch->usage.ru_utime);
            add_time(&report->system_ns, launch->usage.ru_stime);
        }
        if (launch->status != 0) {
            failure_count++;
            failed_status = launch->status;
        }
    }
    show_progress(run_count + 1, run_count);

    unsigned done_count = report->elapsed_ns.run_count;
    if (run_count > 1 && (is_interrupted || done_count < run_count))
        notes_add(&report->notes,
                  tool_format("stopped early; this covers %u of %u runs", done_count, run_count));
    if (run_count > 1 && failure_count > 0)
        notes_add(&report->notes,
                  tool_format("the command failed in %u of %u runs", failure_count, done_count));
    if (launch->status == 0)
        launch->status = failed_status;
    return error;
}

static int run_and_report(const struct options *options, struct source *source,
                          struct launch *launch)
{
    static char stderr_buffer[BUFSIZ];

    if (!options->output) /* otherwise each cell of the table is a write() */
        setvbuf(stderr, stderr_buffer, _IOFBF, sizeof stderr_buffer);
    struct output *out = output_open(options->output);
    struct report report = report_create(options, &source->columns);

    report.notes = source->notes;
    source->notes.count = 0;
    if (!options->command && !options->interval_ns && isatty(STDERR_FILENO)) {
        tool_warn("counting; press Ctrl-C to stop");
        fflush(stderr);
    }
    int error = run_repeatedly(&report, source, launch, out);
    if (report.elapsed_ns.run_count > 0)
        print_report(&report, out->stream);
    output_close(out, report.elapsed_ns.run_count > 0);
    report_free(&report);
    return error;
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    struct launch launch;

    tool_check(pmc_definitions_load(nullptr));
    launch_init(&launch);
    struct source *source =
        options.simulate ? simulator_create(&options) : counters_create(&options);
    columns_set_labels(&source->columns);
    int error = run_and_report(&options, source, &launch);

    for (size_t i = 0; i < source->notes.count; i++)
        free(source->notes.items[i]);
    columns_free(&source->columns);
    source->destroy(source);
    options_free(&options);
    return error ?: launch_exit_status(&launch);
}
