/* pmc_avail --import: reads Linux's tools/perf/pmu-events, and writes the index. */
#include "pmc_avail/import.h"

#include "pmc_avail/avail.h"
#include "util/output_file.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr off_t MAX_FILE_SIZE = 32 << 20;
constexpr size_t MAX_STRINGS_SIZE = 256 << 20;
constexpr size_t MAX_CPU_COUNT = 1 << 16;

struct importer {
    const char *root; /* the directory with one subdirectory for each architecture */
    struct index_builder builder;
    struct record_list cpus;
    size_t model_count, event_count, metric_count, skipped_count;
};

static FILE *open_input(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE))
        tool_fail("%s: expected a regular file of at most %d MiB", path,
                  (int)(MAX_FILE_SIZE >> 20));
    FILE *file = fopen(path, "re");
    if (!file)
        tool_fail("cannot read %s: %s", path, strerror(errno));
    return file;
}

static int is_json_file(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');

    return *entry->d_name != '.' && extension && strcmp(extension, ".json") == 0;
}

/* A file with an array holds entries, and one with an object holds descriptions of groups. */
static void load_file(json_t *entries, json_t *group_descriptions, const char *path)
{
    FILE *file = open_input(path);
    json_error_t error;
    json_t *contents = json_loadf(file, 0, &error);

    fclose(file);
    if (!contents)
        tool_fail("%s:%d: %s", path, error.line, error.text);
    if (json_is_array(contents))
        json_array_extend(entries, contents);
    else if (group_descriptions)
        json_object_update(group_descriptions, contents);
    json_decref(contents);
}

/* Returns the entries of all files in `subdirectory`. `group_descriptions` may be null. */
static json_t *load_directory(json_t *group_descriptions, const char *root,
                              const char *subdirectory)
{
    char *directory = tool_format("%s/%s", root, subdirectory);
    json_t *entries = tool_check_alloc(json_array());
    struct dirent **files;
    int count = scandir(directory, &files, is_json_file, alphasort);

    if (count < 0)
        tool_fail("cannot read the directory %s: %s", directory, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = tool_format("%s/%s", directory, files[i]->d_name);

        load_file(entries, group_descriptions, path);
        free(path);
        free(files[i]);
    }
    free((void *)files);
    free(directory);
    return entries;
}

static void add_records(struct importer *importer, enum vendor_kind kind, const char *model,
                        struct record_list *records)
{
    if (!index_add_records(&importer->builder, kind, model, records) ||
        importer->builder.strings_size > MAX_STRINGS_SIZE)
        tool_fail("%s/%s: the index holds at most %zu MiB for a model, and %zu MiB in all",
                  importer->root, model, VENDOR_RANGE_LIMIT >> 20, MAX_STRINGS_SIZE >> 20);
    record_list_free(records);
}

static void import_model(struct importer *importer, const char *model,
                         const json_t *standard_entries)
{
    json_t *group_descriptions = tool_check_alloc(json_object());
    json_t *entries = load_directory(group_descriptions, importer->root, model);
    struct record_list events = {}, metrics = {}, groups = {};

    merge_standard_entries(entries, standard_entries);
    importer->skipped_count += convert_events(&events, entries);
    importer->skipped_count += convert_metrics(&metrics, &groups, entries, group_descriptions);
    importer->model_count++;
    importer->event_count += events.count;
    importer->metric_count += metrics.count;
    add_records(importer, VENDOR_EVENT, model, &events);
    add_records(importer, VENDOR_METRIC, model, &metrics);
    add_records(importer, VENDOR_GROUP, model, &groups);
    json_decref(entries);
    json_decref(group_descriptions);
}

/* Returns null if there is no such file. The caller frees the result. */
static char *find_map_file(const char *root, enum architecture architecture)
{
    char *path = tool_format("%s/%s/mapfile.csv", root, get_architecture_name(architecture));

    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return nullptr;
}

static void read_map_file(struct record_list *cpus, enum architecture architecture,
                          const char *path)
{
    FILE *file = open_input(path);
    char *line = nullptr;
    size_t capacity = 0;

    for (unsigned number = 1; getline(&line, &capacity, file) >= 0; number++) {
        const char *problem = convert_map_line(cpus, architecture, line);

        if (problem)
            tool_fail("%s:%u: %s", path, number, problem);
        if (cpus->count > MAX_CPU_COUNT)
            tool_fail("%s:%u: the patterns match more than %zu CPUs", path, number, MAX_CPU_COUNT);
    }
    free(line);
    fclose(file);
}

static void import_architecture(struct importer *importer, enum architecture architecture)
{
    char *map_path = find_map_file(importer->root, architecture);
    size_t first_cpu = importer->cpus.count;

    if (!map_path)
        return;
    read_map_file(&importer->cpus, architecture, map_path);
    json_t *standard_entries =
        load_directory(nullptr, importer->root, get_architecture_name(architecture));
    json_t *imported_models = tool_check_alloc(json_object());
    for (size_t i = first_cpu; i < importer->cpus.count; i++) {
        const char *model = importer->cpus.items[i].definition;

        if (!json_object_get(imported_models, model))
            import_model(importer, model, standard_entries);
        json_object_set_nocheck(imported_models, model, json_null());
    }
    json_decref(imported_models);
    json_decref(standard_entries);
    free(map_path);
}

/* The caller frees the result. */
static char *find_root(const char *directory, const char *source)
{
    static const char *const suffixes[] = {"/tools/perf/pmu-events/arch", "/pmu-events/arch",
                                           "/arch", ""};

    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        char *root = tool_format("%s%s", directory, suffixes[i]);

        for (enum architecture architecture = 0; architecture < ARCH_COUNT; architecture++) {
            char *map_path = find_map_file(root, architecture);
            bool exists = map_path != nullptr;

            free(map_path);
            if (exists)
                return root;
        }
        free(root);
    }
    tool_fail("%s has no mapfile.csv for x86, arm64 or powerpc; give a Linux source tree, its "
              "tarball or its tools/perf/pmu-events directory",
              source);
}

static void save_index(const char *path, const char *contents, size_t size)
{
    static struct output_file file;
    char *name = nullptr;

    for (const char *character = path; *character; character++)
        tool_append_format(&name, *character == '%' ? "%%%c" : "%c", *character);
    int error = pmc__output_file_init(&file, name, &(struct run_identity){.rank = NO_RANK},
                                      OUTPUT_EXACT | OUTPUT_MAKE_DIRECTORY)
                    ?: pmc__output_file_save(&file, contents, size, 0);
    if (error)
        tool_fail("cannot write %s: %s; PMC_EVENT_DIR selects another directory", path,
                  strerror(error));
    if (file.was_diverted) {
        pmc__output_file_remove(&file);
        tool_fail("another import has just written %s", path);
    }
    pmc__output_file_close(&file);
    free(name);
}

static void print_result(const struct importer *importer, const char *path, bool json)
{
    if (importer->skipped_count > 0)
        tool_warn("skipped %zu entries whose names cannot be typed in a list",
                  importer->skipped_count);
    if (json) {
        struct json_writer writer = begin_json_document(stdout);

        pmc__json_put_string(&writer, "index", path);
        pmc__json_put_uint(&writer, "models", importer->model_count);
        pmc__json_put_uint(&writer, "events", importer->event_count);
        pmc__json_put_uint(&writer, "metrics", importer->metric_count);
        end_json_document(&writer);
        return;
    }
    char *printable = escape_unprintable(path);
    printf("Imported %zu events and %zu metrics of %zu CPU models into %s\n"
           "pmc_avail --native and pmc_avail --metrics list those of this CPU.\n",
           importer->event_count, importer->metric_count, importer->model_count, printable);
    free(printable);
}

int import_tables(const char *source, bool json)
{
    struct importer importer = {};
    char path[PATH_MAX];
    struct stat status;
    size_t size;

    if (!get_user_vendor_path(path))
        tool_fail("there is no directory for the index; set PMC_EVENT_DIR");
    if (stat(source, &status) != 0)
        tool_fail("cannot read %s: %s", source, strerror(errno));
    char *root = find_root(S_ISDIR(status.st_mode) ? source : unpack_tables(source), source);
    importer.root = root;
    for (enum architecture architecture = 0; architecture < ARCH_COUNT; architecture++)
        import_architecture(&importer, architecture);
    if (importer.model_count == 0)
        tool_fail("%s: its map files list no CPU", source);
    add_records(&importer, VENDOR_CPU, "", &importer.cpus);
    remove_unpacked_tables();

    char *contents = index_finish(&importer.builder, &size);
    save_index(path, contents, size);
    print_result(&importer, path, json);
    free(contents);
    free(root);
    return EXIT_SUCCESS;
}
