/* Reads report files, and selects those of one run. */
#include "format.h"
#include "report/read.h"
#include "run.h"
#include "util/compiler.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

constexpr size_t MAX_LISTED_RUNS = 20;

/* The identity of the files that have none. */
static const char unknown_run[] = "unknown";

struct input {
    char *path;
    char *contents; /* of a pipe that may have to be read again; otherwise nullptr */
    size_t length;
    size_t run; /* an index into `runs` */
};

struct run_info {
    char *id;
    char *description; /* of its first file */
    size_t file_count;
    json_int_t start_time, start_time_us; /* the latest of its processes */
};

struct loader {
    struct input *inputs;
    size_t input_count;
    struct run_info *runs;
    size_t run_count;
};

static int is_json_file(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');

    return entry->d_name[0] != '.' && extension && strcmp(extension, ".json") == 0;
}

static void add_inputs(struct loader *loader, const char *path)
{
    struct dirent **entries = nullptr;
    int entry_count = scandir(path, &entries, is_json_file, versionsort);

    if (entry_count < 0)
        TOOL_APPEND(loader->inputs, loader->input_count, (struct input){tool_format("%s", path)});
    if (entry_count == 0)
        tool_fail("%s: there is no .json file in this directory", path);
    for (int i = 0; i < entry_count; i++) {
        TOOL_APPEND(loader->inputs, loader->input_count,
                    (struct input){tool_format("%s/%s", path, entries[i]->d_name)});
        free(entries[i]);
    }
    free(entries);
}

static void buffer_input(struct input *input, FILE *file)
{
    FILE *copy = tool_check_alloc(open_memstream(&input->contents, &input->length));
    char buffer[BUFSIZ];

    for (size_t length; (length = fread(buffer, 1, sizeof buffer, file)) > 0;)
        fwrite(buffer, 1, length, copy);
    if (ferror(file) || ferror(copy) || fclose(copy) != 0)
        tool_fail("%s: %s", input->path, strerror(errno));
}

static FILE *open_input(struct input *input, bool may_reread)
{
    struct stat status = {};

    if (!input->contents) {
        FILE *file = strcmp(input->path, "-") == 0 ? stdin : fopen(input->path, "r");
        if (!file || fstat(fileno(file), &status) != 0)
            tool_fail("%s: %s", input->path, strerror(errno));
        if (!may_reread || (file != stdin && S_ISREG(status.st_mode)))
            return file;
        buffer_input(input, file);
        if (file != stdin)
            fclose(file);
    }
    return tool_check_alloc(fmemopen(input->contents, input->length, "r"));
}

static void read_input(struct run *run, struct input *input, bool may_reread)
{
    FILE *file = open_input(input, may_reread);

    if (!pmc__report_read_threads(&run->report, file, run->has_unpacked_rows ? nullptr : pack_rows))
        tool_fail("%s: %s", input->path, run->report.error);
    if (file != stdin)
        fclose(file);
}

static int compare_runs(const void *a, const void *b)
{
    const struct run_info *first = a, *second = b;

    return COMPARE(first->start_time, second->start_time)
               ?: COMPARE(first->start_time_us, second->start_time_us);
}

/* `metadata` is that of the file's first process, or nullptr. */
static char *describe_run(const char *path, const json_t *metadata)
{
    char *command = format_command(json_object_get(metadata, "command"));
    char *description = tool_format("%s: %.60s", path, command);
    char *printable = escape_unprintable(description);

    free(description);
    free(command);
    return printable;
}

static void read_and_assign_run(struct loader *loader, struct run *merged, struct input *input,
                                bool may_reread)
{
    const struct report *report = &merged->report;
    size_t first = report->process_count;

    read_input(merged, input, may_reread);
    char *id = escape_unprintable(*report->last_run ? report->last_run : unknown_run);

    while (input->run < loader->run_count && strcmp(loader->runs[input->run].id, id) != 0)
        input->run++;
    if (input->run == loader->run_count) {
        const json_t *metadata =
            first < report->process_count ? report->processes[first].metadata : nullptr;
        TOOL_APPEND(loader->runs, loader->run_count,
                    (struct run_info){id, describe_run(input->path, metadata)});
    } else {
        free(id);
    }

    struct run_info *run = &loader->runs[input->run];
    run->file_count++;
    for (size_t p = first; p < report->process_count; p++) {
        const json_t *metadata = report->processes[p].metadata;
        run->start_time = MAX(run->start_time, get_json_integer(metadata, "start_time"));
        run->start_time_us = MAX(run->start_time_us, get_json_integer(metadata, "start_time_us"));
    }
}

/* Lists the latest runs, oldest first, and exits. */
[[noreturn]] static void fail_with_runs(struct loader *loader, const char *reason,
                                        const char *option)
{
    size_t first = loader->run_count - MIN(loader->run_count, MAX_LISTED_RUNS);

    qsort(loader->runs, loader->run_count, sizeof *loader->runs, compare_runs);
    tool_warn("%s:", reason);
    if (first)
        fprintf(stderr, "  (%zu earlier runs)\n", first);
    for (const struct run_info *run = loader->runs + first; run < loader->runs + loader->run_count;
         run++) {
        char date[32] = "";
        struct tm local_time;
        if (run->start_time && localtime_r(&(time_t){(time_t)run->start_time}, &local_time))
            strftime(date, sizeof date, "%F %T", &local_time);
        fprintf(stderr, "  %-16s  %-19s  %zu file%s %s\n", run->id, date, run->file_count,
                run->file_count > 1 ? "s, such as" : ",", run->description);
    }
    tool_fail("select one with %s ID or %s latest, or add them up with %s all", option, option,
              option);
}

/* `selection` is an identity, a unique prefix of one, or "latest". */
static size_t select_run(struct loader *loader, const char *selection, const char *option)
{
    size_t latest = 0, match = 0, match_count = 0;

    for (size_t r = 0; r < loader->run_count; r++) {
        if (strcmp(loader->runs[r].id, selection) == 0)
            return r;
        if (compare_runs(&loader->runs[r], &loader->runs[latest]) >= 0)
            latest = r;
        if (strncmp(loader->runs[r].id, selection, strlen(selection)) == 0) {
            match = r;
            match_count++;
        }
    }
    if (strcmp(selection, "latest") == 0)
        return latest;
    if (match_count != 1) {
        char reason[256];
        snprintf(reason, sizeof reason, "%s %.100s matches %zu of these runs", option, selection,
                 match_count);
        fail_with_runs(loader, reason, option);
    }
    return match;
}

static void free_loader(struct loader *loader)
{
    for (size_t i = 0; i < loader->input_count; i++) {
        free(loader->inputs[i].path);
        free(loader->inputs[i].contents);
    }
    for (size_t r = 0; r < loader->run_count; r++) {
        free(loader->runs[r].id);
        free(loader->runs[r].description);
    }
    free(loader->inputs);
    free(loader->runs);
}

static void read_all_inputs(struct loader *loader, struct run *merged, const struct source *source,
                            bool may_reread)
{
    for (size_t p = 0; p < source->path_count; p++)
        add_inputs(loader, source->paths[p]);
    for (size_t i = 0; i < loader->input_count; i++)
        read_and_assign_run(loader, merged, &loader->inputs[i], may_reread);
}

/* Replaces the contents of `run` with the files of loader->runs[index]. */
static void keep_one_run(struct loader *loader, struct run *run, size_t index)
{
    if (loader->run_count == 1)
        return;
    close_run(run);
    for (size_t i = 0; i < loader->input_count; i++)
        if (loader->inputs[i].run == index)
            read_input(run, &loader->inputs[i], false);
}

void load_run(struct run *run, const struct source *source)
{
    bool selects_one = source->selection && strcmp(source->selection, "all") != 0;
    struct loader loader = {};

    read_all_inputs(&loader, run, source, selects_one);
    if (!source->selection && loader.run_count > 1)
        fail_with_runs(&loader, "the files are from different runs", source->option);
    if (selects_one)
        keep_one_run(&loader, run, select_run(&loader, source->selection, source->option));
    free_loader(&loader);
}

void visit_runs(const struct source *source, void (*visit)(struct run *, void *context),
                void *context)
{
    struct loader loader = {};
    struct run run = {};

    if (source->selection)
        load_run(&run, source);
    else
        read_all_inputs(&loader, &run, source, true);
    for (size_t r = 0; r < MAX(loader.run_count, 1); r++) {
        if (!source->selection)
            keep_one_run(&loader, &run, r);
        open_run(&run);
        visit(&run, context);
    }
    close_run(&run);
    free_loader(&loader);
}
