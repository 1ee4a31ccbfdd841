#include "fuzz/vendor_index_file.h"

#include "event/catalog.h"
#include "perf_common/names/resolvers.h"

#include <unistd.h>

static char directory[] = "/tmp/pmc-fuzz-XXXXXX";
static char path[PATH_MAX];

static void remove_directory(void)
{
    unlink(path);
    rmdir(directory);
}

static void write_index(const void *contents, size_t size)
{
    if (!*path && (!mkdtemp(directory) || setenv("PMC_EVENT_DIR", directory, 1) != 0 ||
                   setenv("PMC_CPU", FUZZ_CPU_ID, 1) != 0 || !get_user_vendor_path(path) ||
                   atexit(remove_directory) != 0))
        abort();
    FILE *file = fopen(path, "we");
    if (!file || fwrite(contents, 1, size, file) != size || fclose(file) != 0)
        abort();
}

static int resolve_entry(const struct pmc_event_entry *entry, void *)
{
    struct event *event;

    if (pmc__event_create(&event, entry->name, MODE_DEFAULT) == 0)
        pmc__resolve_vendor_name(event, entry->name);
    pmc__event_free(event);
    return 0;
}

int use_index(const void *contents, size_t size)
{
    const struct catalog *base;
    struct catalog *catalog;

    write_index(contents, size);
    pmc__enumerate_vendor_events(resolve_entry, nullptr);
    if (pmc__get_catalog(&base) != 0 || pmc__catalog_create(&catalog, base) != 0)
        abort();
    int error = pmc__catalog_import_all(catalog);
    pmc__catalog_free(catalog);
    return error == PMC_ELIMIT ? 0 : error;
}
