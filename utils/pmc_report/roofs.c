/* Finds and reads the file of `pmc_avail --roofline`. */
#include "format.h"
#include "roofline.h"
#include "util/user_data.h"

#include <dirent.h>
#include <string.h>
#include <sys/param.h>

const char *const memory_level_names[LEVEL_COUNT] = {"L1", "L2", "L3", "memory"};

/* Returns 0 unless the member is a positive number. */
static double get_rate(const json_t *object, const char *key)
{
    double rate = json_number_value(json_object_get(object, key));

    return rate > 0 ? rate : 0;
}

static struct roof parse_roof(const json_t *record, const char *path)
{
    const json_t *flops = json_object_get(record, "flops_per_second");
    struct roof roof = {get_rate(record, "cores"), get_rate(flops, "double"),
                        get_rate(flops, "single")};

    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        roof.bytes_per_second[level] =
            get_rate(json_object_get(record, "bytes_per_second"), memory_level_names[level]);
    if (roof.cores < 1 || roof.double_flops_per_second < 1 || roof.single_flops_per_second < 1 ||
        roof.bytes_per_second[LEVEL_MEMORY] < 1)
        tool_fail("%s: a roof lacks \"cores\", a FLOP rate or the memory bandwidth", path);
    return roof;
}

/* Returns the path of the file of the process's host, or else of one with its CPU, or nullptr. */
static char *find_saved_file(const json_t *metadata)
{
    char directory[PATH_MAX];
    struct dirent **entries = nullptr;
    int entry_count = get_user_data_path(directory, "roofline")
                          ? scandir(directory, &entries, nullptr, alphasort)
                          : 0;
    char *best = nullptr;
    int best_score = 0;

    for (int i = 0; i < entry_count; i++) {
        char *path = tool_format("%s/%s", directory, entries[i]->d_name);
        json_t *file = json_load_file(path, 0, nullptr);
        int score = 0;
        if (file && strcmp(get_json_string(file, "cpu"), get_json_string(metadata, "cpu")) == 0)
            score++;
        if (file && strcmp(get_json_string(file, "host"), get_json_string(metadata, "host")) == 0)
            score += 2;
        free(score > best_score ? best : path);
        best = score > best_score ? path : best;
        best_score = MAX(best_score, score);
        json_decref(file);
        free(entries[i]);
    }
    free(entries);
    return best;
}

void load_roofs(struct roofline *roofline, const struct report *report, const char *path)
{
    const json_t *metadata = report->process_count ? report->processes->metadata : nullptr;
    char *saved_path = path ? nullptr : find_saved_file(metadata);
    json_error_t error;

    if (!path && !(path = saved_path))
        tool_fail("--roofline: no roofs are saved for the host %s or its CPU; run pmc_avail "
                  "--roofline there, and if necessary pass its --json output as --roofline=FILE",
                  get_json_string(metadata, "host"));
    json_t *file = json_load_file(path, 0, &error);
    const json_t *roofs = json_object_get(file, "roofs");
    if (!file)
        tool_fail("%s: %s", path, error.text);
    if (strcmp(get_json_string(file, "format"), "pmcapi-roofline") != 0 ||
        get_json_integer(file, "version") != 1 || !json_array_size(roofs))
        tool_fail("%s: not version 1 of the output of pmc_avail --roofline --json", path);
    roofline->one_core = parse_roof(json_array_get(roofs, 0), path);
    roofline->all_cores = parse_roof(json_array_get(roofs, json_array_size(roofs) - 1), path);

    char *machine = tool_format("%s (%s, %s)", get_json_string(file, "host"),
                                get_json_string(file, "cpu"), get_json_string(file, "vector"));
    if (json_is_true(json_object_get(file, "disturbed")))
        tool_append_format(&machine, ", which are too low because other programs shared the cores");
    roofline->machine = escape_unprintable(machine);
    free(machine);
    json_decref(file);
    free(saved_path);
}
