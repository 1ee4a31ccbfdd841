/* The input is a line of mapfile.csv for each architecture, and then a model's JSON entries. The
 * importer converts them, and every event and metric must then resolve or fail without a crash. */
#include "event/catalog.h"
#include "fuzz/vendor_index_file.h"
#include "pmc_avail/import.h"

static void convert_map(const char *line, size_t length)
{
    struct record_list cpus = {};

    for (enum architecture architecture = 0; architecture < ARCH_COUNT; architecture++) {
        char *copy = strndup(line, length);

        convert_map_line(&cpus, architecture, copy);
        free(copy);
    }
    record_list_free(&cpus);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = memchr(data, '\n', size);
    size_t line_length = newline ? (size_t)(newline - data) : size;
    json_t *entries = json_loadb((const char *)data + line_length, size - line_length, 0, nullptr);
    struct record_list records[VENDOR_KIND_COUNT] = {};
    struct index_builder builder = {};

    convert_map((const char *)data, line_length);
    merge_standard_entries(entries, entries);
    convert_events(&records[VENDOR_EVENT], entries);
    convert_metrics(&records[VENDOR_METRIC], &records[VENDOR_GROUP], entries, nullptr);
    record_list_append(&records[VENDOR_CPU],
                       &(union vendor_record){.name = FUZZ_CPU_ID, .definition = "model"});
    for (enum vendor_kind kind = 0; kind < VENDOR_KIND_COUNT; kind++) {
        index_add_records(&builder, kind, kind == VENDOR_CPU ? "" : "model", &records[kind]);
        record_list_free(&records[kind]);
    }
    json_decref(entries);

    char *contents = index_finish(&builder, &size);
    if (use_index(contents, size) != 0)
        abort();
    free(contents);
    return 0;
}
