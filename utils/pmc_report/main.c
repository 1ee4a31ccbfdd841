/* pmc_report: merges, shows and compares region reports. */
#include "options.h"
#include "overview.h"
#include "roofline.h"
#include "trace.h"
#include "util/output_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

constexpr int EXIT_REGRESSION = 3;

static void check_not_input(const char *output, const struct source *source)
{
    struct stat out, in;

    for (size_t i = 0; i < source->path_count && stat(output, &out) == 0 && S_ISREG(out.st_mode);
         i++)
        if (stat(source->paths[i], &in) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
            tool_fail("%s: the output would overwrite a report that is being read", output);
}

/* A file is printed into memory, and replaced only if that succeeds. */
struct output {
    struct output_file file;
    char *contents;
    size_t length;
};

static FILE *open_output(struct output *output, const struct options *options)
{
    struct run_identity identity;

    pmc__run_identify(&identity);
    int error = pmc__output_file_init(&output->file, options->output, &identity, OUTPUT_EXACT)
                    ?: pmc__output_file_check(&output->file);
    if (error)
        tool_fail("%s: %s", options->output, strerror(error));
    check_not_input(output->file.path, &options->new);
    check_not_input(output->file.path, &options->old);

    FILE *out = output->file.is_stream ? fopen(output->file.path, "a")
                                       : open_memstream(&output->contents, &output->length);
    if (!out)
        tool_fail("%s: %s", options->output, strerror(errno));
    return out;
}

static void close_output(struct output *output, FILE *out, const char *name)
{
    int error = fclose(out) != 0 ? errno
                : output->file.is_stream
                    ? 0
                    : pmc__output_file_save(&output->file, output->contents, output->length, 0);

    if (error)
        tool_fail("%s: %s", name, strerror(error));
    if (output->file.was_diverted)
        tool_warn("another process writes %s, so the output is in %s", name, output->file.path);
    free(output->contents);
}

static void print_with_overview(struct run *run, const struct options *options)
{
    const struct view *view = &options->view;
    struct roofline roofline = options->has_roofline
                                   ? create_roofline(run, view, options->roofline_path)
                                   : (struct roofline){};
    struct overview overview = create_overview(run, view, &options->new, options->step_region);

    (view->format == FORMAT_HTML ? print_html : print_text)(
        run, view, &overview, options->has_roofline ? &roofline : nullptr);
    free_overview(&overview);
    free_roofline(&roofline);
}

/* Returns false after it has printed an error. */
static bool print_run(const struct options *options)
{
    const struct view *view = &options->view;
    struct run run = {.has_unpacked_rows = view->format == FORMAT_JSON};
    bool ok = true;

    load_run(&run, &options->new);
    if (options->definitions || options->metrics)
        apply_definitions(&run.report, options->definitions, options->metrics);
    open_run(&run);
    if (view->sort_column)
        check_sort_column(&run, view->sort_column);

    if (view->format == FORMAT_TEXT || view->format == FORMAT_HTML)
        print_with_overview(&run, options);
    else if (view->format == FORMAT_CSV)
        print_csv(&run, view);
    else if (view->format == FORMAT_TRACE)
        ok = print_trace(&run.report, options->new.paths, options->new.path_count, view->out);
    else if (!pmc__report_write(&run.summary, view->out))
        tool_fail("out of memory");
    if (view->format != FORMAT_TEXT && view->format != FORMAT_HTML)
        warn_notes(&run, "");
    close_run(&run);
    return ok;
}

int main(int argc, char **argv)
{
    static struct output output;
    static struct options options;
    int status = EXIT_SUCCESS;

    parse_options(&options, argc, argv);
    if (options.output && strcmp(options.output, "-") != 0)
        options.view.out = open_output(&output, &options);

    if (options.is_scaling)
        print_scaling(&options.new, &options.view);
    else if (!options.old.path_count)
        status = print_run(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
    else if (!print_comparison(&options.old, &options.new, &options.view, options.thresholds,
                               options.threshold_count))
        status = EXIT_REGRESSION;
    tool_flush(options.view.out, options.output ?: "standard output");
    if (options.view.out != stdout)
        close_output(&output, options.view.out, options.output);
    return status;
}
