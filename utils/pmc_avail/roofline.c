#include "pmc_avail/roofline.h"

#include "pmc_avail/avail.h"
#include "pmc_avail/roofline_measure.h"
#include "util/output_file.h"
#include "util/user_data.h"

#include <jansson.h>
#include <sched.h>
#include <sys/utsname.h>

constexpr unsigned FORMAT_VERSION = 1;
constexpr size_t MAX_CPU_COUNT = 1 << 16;

static const char *const precision_names[PRECISION_COUNT] = {"double", "single"};
static const char *const level_names[LEVEL_COUNT] = {"L1", "L2", "L3", "memory"};

struct roofline {
    struct utsname system;
    struct pmc_machine *machine;
    const struct vector_kernels *kernels;
    struct roof roofs[2]; /* of one core, and of all if there are several */
    size_t roof_count;
    bool is_disturbed;
};

/* Returns one CPU of each core in the affinity mask. The caller frees the array. */
static int *list_core_cpus(size_t *count)
{
    const size_t mask_size = CPU_ALLOC_SIZE(MAX_CPU_COUNT);
    cpu_set_t *mask = tool_check_alloc(CPU_ALLOC(MAX_CPU_COUNT));
    const struct pmc_object *const *cores;
    size_t core_count;

    tool_check(pmc_topology_list(PMC_LEVEL_CORE, &cores, &core_count));
    if (sched_getaffinity(0, mask_size, mask) != 0)
        tool_fail("sched_getaffinity failed: %m");

    bool *is_listed = TOOL_ALLOCATE(bool, (size_t)cores[core_count - 1]->id + 1);
    int *cpus = TOOL_ALLOCATE(int, core_count);
    *count = 0;
    for (size_t cpu = 0; cpu < MAX_CPU_COUNT; cpu++) {
        const struct pmc_object *core;

        if (!CPU_ISSET_S(cpu, mask_size, mask))
            continue;
        tool_check(pmc_topology_find(PMC_LEVEL_CORE, (int)cpu, &core));
        if (!is_listed[core->id])
            cpus[(*count)++] = (int)cpu;
        is_listed[core->id] = true;
    }
    free(is_listed);
    CPU_FREE(mask);
    return cpus;
}

static void measure_roofline(struct roofline *roofline)
{
    size_t core_count;
    int *cpus = list_core_cpus(&core_count);

    for (size_t i = 0; get_vector_kernels(i); i++)
        roofline->kernels = get_vector_kernels(i);
    if (!roofline->kernels)
        tool_fail("on this architecture --roofline needs a build with optimization (CFLAGS=-O2)");
    roofline->roofs[roofline->roof_count++] = measure_roof(roofline->kernels, cpus, 1);
    if (core_count > 1)
        roofline->roofs[roofline->roof_count++] = measure_roof(roofline->kernels, cpus, core_count);
    for (size_t i = 0; i < roofline->roof_count; i++)
        roofline->is_disturbed |= roofline->roofs[i].is_disturbed;
    free(cpus);
}

static void write_rates(struct json_writer *json, const char *key, const char *const *names,
                        const double *rates, size_t count)
{
    pmc__json_begin_object(json, key);
    for (size_t i = 0; i < count; i++) {
        if (rates[i] > 0)
            pmc__json_put_uint(json, names[i], (uint64_t)rates[i]);
    }
    pmc__json_end_object(json);
}

/* Writes to `out`. If it is nullptr, the caller frees the `buffer` of the result. */
static struct json_writer write_roofline(const struct roofline *roofline, FILE *out)
{
    struct json_writer json = begin_json_document(out);

    pmc__json_put_string(&json, "format", "pmcapi-roofline");
    pmc__json_put_uint(&json, "version", FORMAT_VERSION);
    pmc__json_put_string(&json, "host", roofline->system.nodename);
    pmc__json_put_string(&json, "cpu", roofline->machine->cpu_name);
    pmc__json_put_string(&json, "vector", roofline->kernels->name);
    pmc__json_put_bool(&json, "disturbed", roofline->is_disturbed);
    pmc__json_begin_array(&json, "roofs");
    for (size_t i = 0; i < roofline->roof_count; i++) {
        const struct roof *roof = &roofline->roofs[i];

        pmc__json_begin_object(&json, nullptr);
        pmc__json_put_uint(&json, "cores", roof->core_count);
        write_rates(&json, "flops_per_second", precision_names, roof->flops_per_second,
                    PRECISION_COUNT);
        write_rates(&json, "bytes_per_second", level_names, roof->bytes_per_second, LEVEL_COUNT);
        pmc__json_end_object(&json);
    }
    pmc__json_end_array(&json);
    end_json_document(&json);
    return json;
}

static void add_rate_cell(struct table *table, double rate)
{
    if (rate > 0)
        table_add_cell(table, "%.1f", rate / 1e9);
    else
        table_add_string(table, "-");
}

static void print_table(const struct roofline *roofline)
{
    const struct roof *roofs = roofline->roofs;
    struct table *table = table_create_wide("l", roofline->roof_count);

    print_field("CPU", "%s", roofline->machine->cpu_name);
    print_field("Vectors", "%s, %u bits", roofline->kernels->name,
                8 * roofline->kernels->vector_bytes);
    putchar('\n');
    table_add_string(table, "");
    for (size_t i = 0; i < roofline->roof_count; i++)
        table_add_cell(table, "%zu %s", roofs[i].core_count, i == 0 ? "core" : "cores");
    for (size_t precision = 0; precision < PRECISION_COUNT; precision++) {
        table_add_cell(table, "%s precision, GFLOP/s", precision_names[precision]);
        for (size_t i = 0; i < roofline->roof_count; i++)
            add_rate_cell(table, roofs[i].flops_per_second[precision]);
    }
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        table_add_cell(table, "%s, GB/s", level_names[level]);
        for (size_t i = 0; i < roofline->roof_count; i++)
            add_rate_cell(table, roofs[i].bytes_per_second[level]);
    }
    table_add_string(table, "ridge (double), FLOP/byte");
    for (size_t i = 0; i < roofline->roof_count; i++)
        table_add_cell(table, "%.2f",
                       roofs[i].flops_per_second[PRECISION_DOUBLE] /
                           roofs[i].bytes_per_second[LEVEL_MEMORY]);
    table_print(table, stdout);
}

/* Returns the path of this host's file as an output name, in which "%" is doubled. */
static char *format_output_name(const char *host)
{
    char *file_name = tool_format("roofline/%s.json", host);
    char path[PATH_MAX];

    if (!get_user_data_path(path, file_name))
        tool_fail("cannot save the roofline: neither XDG_DATA_HOME nor HOME names a directory");
    free(file_name);

    char *name = nullptr;
    for (const char *character = path; *character; character++)
        tool_append_format(&name, *character == '%' ? "%%%c" : "%c", *character);
    return name;
}

static bool is_undisturbed_file(const char *path)
{
    json_t *document = json_load_file(path, 0, nullptr);
    bool is_undisturbed = json_is_false(json_object_get(document, "disturbed"));

    json_decref(document);
    return is_undisturbed;
}

static void save_roofline(const struct roofline *roofline)
{
    static struct output_file file;
    char *name = format_output_name(roofline->system.nodename);
    struct json_writer json = write_roofline(roofline, nullptr);
    int error = pmc__output_file_init(&file, name, &(struct run_identity){.rank = NO_RANK},
                                      OUTPUT_EXACT | OUTPUT_MAKE_DIRECTORY);

    if (!error && roofline->is_disturbed && is_undisturbed_file(file.path)) {
        tool_warn("kept the earlier measurement in %s", file.path);
    } else {
        error = error ?: pmc__output_file_save(&file, json.buffer, json.length, 0);
        if (error)
            tool_fail("cannot write %s: %s", name, strerror(error));
        tool_warn("saved for pmc_report --roofline in %s", file.path);
    }
    pmc__output_file_close(&file);
    free(json.buffer);
    free(name);
}

int print_roofline(bool json)
{
    struct roofline roofline = {};

    uname(&roofline.system);
    tool_check(pmc_machine_describe(&roofline.machine));
    measure_roofline(&roofline);
    if (json)
        write_roofline(&roofline, stdout);
    else
        print_table(&roofline);
    tool_flush(stdout, "standard output");
    if (roofline.is_disturbed)
        tool_warn("other programs used the cores, so some rates are too low; "
                  "measure again on an idle machine");
    save_roofline(&roofline);
    pmc_machine_destroy(roofline.machine);
    return EXIT_SUCCESS;
}
