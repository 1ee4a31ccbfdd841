/* The current catalog, and the public functions that search it and load files into it. */
#include "definitions/builtin.h"
#include "event/catalog.h"
#include "util/compiler.h"
#include "util/error.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int FILE_LIMIT = 2 * 1024 * 1024;

static const struct catalog *current;

/* Loading PMC_DEFINITIONS resolves events, which must not load the file recursively. */
STATIC_TLS static bool is_loading_environment_file;
STATIC_TLS static bool is_importing;

const struct catalog *pmc__peek_catalog(void)
{
    return __atomic_load_n(&current, __ATOMIC_ACQUIRE);
}

/* Replaces *expected with `catalog`. On failure, stores the current catalog in *expected. */
static bool try_publish(const struct catalog **expected, const struct catalog *catalog)
{
    return __atomic_compare_exchange_n(&current, expected, catalog, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

static const char *get_environment_path(void)
{
    const char *path = secure_getenv("PMC_DEFINITIONS");

    return path && *path ? path : nullptr;
}

/* The caller frees *text, also on failure. */
static int read_file(char **text, size_t *size, const char *path)
{
    *text = malloc(FILE_LIMIT + 1);
    if (!*text)
        return pmc__fail_memory();
    FILE *file = fopen(path, "re");
    int error = errno;

    if (file) {
        *size = fread(*text, 1, FILE_LIMIT + 1, file);
        error = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (!file || error)
        return pmc__fail(error == EMFILE ? PMC_EFILES : PMC_EINVAL,
                         "%s: cannot read this definitions file: %s", path, strerror(error));
    if (*size > FILE_LIMIT)
        return pmc__fail(PMC_ELIMIT, "%s: a definitions file has at most %d MiB", path,
                         FILE_LIMIT >> 20);
    return 0;
}

static int add_environment_file(struct catalog **catalog, const struct catalog *built_in)
{
    const char *path = get_environment_path();
    char *text;
    size_t size = 0;
    int error = read_file(&text, &size, path);

    is_loading_environment_file = true;
    if (!error)
        error = pmc__catalog_build(catalog, built_in, path, text, size);
    is_loading_environment_file = false;
    free(text);
    return error ? pmc__fail(error, "%s (from PMC_DEFINITIONS)", pmc_last_error()) : 0;
}

/* Concurrent callers each build a catalog, and all but the first to publish free theirs. An error
 * publishes nothing, so every later call reports it too. */
static int publish_initial_catalog(void)
{
    const struct catalog *expected = nullptr;
    struct catalog *built_in = nullptr;
    struct catalog *extended = nullptr;
    int error = pmc__load_core_types();

    if (!error)
        error = pmc__catalog_build(&built_in, nullptr, "built-in", pmc__built_in_definitions,
                                   pmc__built_in_definitions_size);
    if (!error && get_environment_path())
        error = add_environment_file(&extended, built_in);
    if (error || !try_publish(&expected, extended ? extended : built_in)) {
        pmc__catalog_free(extended);
        pmc__catalog_free(built_in);
    }
    return error;
}

int pmc__get_catalog(const struct catalog **catalog)
{
    int error = pmc__peek_catalog() ? 0 : publish_initial_catalog();

    *catalog = pmc__peek_catalog();
    return error;
}

int pmc__get_user_catalog(const struct catalog **catalog)
{
    *catalog = is_loading_environment_file ? nullptr : pmc__peek_catalog();
    return *catalog || is_loading_environment_file || !get_environment_path()
               ? 0
               : pmc__get_catalog(catalog);
}

/* Publishes a catalog with the vendor metric or group `name`, or with all if that is null. */
static int publish_import(const struct catalog **base, const char *name)
{
    for (;;) {
        struct catalog *catalog;

        is_importing = true;
        int error = pmc__catalog_create(&catalog, *base);
        if (!error)
            error = name ? pmc__catalog_import(catalog, name) : pmc__catalog_import_all(catalog);
        is_importing = false;

        bool has_grown = !error && catalog->owned;

        if (has_grown && try_publish(base, catalog)) {
            *base = catalog;
            return 0;
        }
        pmc__catalog_free(catalog);
        if (!has_grown)
            return error;
    }
}

int pmc__get_catalog_with(const struct catalog **catalog, const char *name)
{
    int error = pmc__get_catalog(catalog);

    if (error || !pmc__catalog_may_import(*catalog, name))
        return error;
    return publish_import(catalog, name);
}

int pmc_definitions_load_vendor(void)
{
    const struct catalog *catalog;

    return pmc__get_catalog(&catalog) ?: publish_import(&catalog, nullptr);
}

bool pmc__is_metric_name(const char *name)
{
    const struct catalog *catalog;

    /* An import resolves the arguments of has_event(), which leads here again. */
    return !is_loading_environment_file && !is_importing &&
           pmc__get_catalog_with(&catalog, name) == 0 &&
           (pmc__catalog_find(catalog, ENTRY_METRIC, name) ||
            pmc__catalog_find(catalog, ENTRY_GROUP, name));
}

int pmc_definitions_load(const char *path)
{
    const struct catalog *base;
    struct catalog *catalog;
    char *text;
    size_t size = 0;
    int error = pmc__get_catalog(&base);

    if (error || !path)
        return error;
    error = read_file(&text, &size, path);
    while (!error) {
        error = pmc__catalog_build(&catalog, base, path, text, size);
        if (error || try_publish(&base, catalog))
            break;
        pmc__catalog_free(catalog);
    }
    free(text);
    return error;
}

static const struct entry *get_entry(enum entry_kind kind, size_t index)
{
    const struct catalog *catalog;

    return pmc__get_catalog(&catalog) == 0 ? pmc__catalog_get_entry(catalog, kind, index) : nullptr;
}

const struct pmc_metric *pmc_metric_at(size_t index)
{
    const struct entry *entry = get_entry(ENTRY_METRIC, index);

    return entry ? &entry->metric->info : nullptr;
}

const struct pmc_metric_group *pmc_metric_group_at(size_t index)
{
    const struct entry *entry = get_entry(ENTRY_GROUP, index);

    return entry ? &entry->group : nullptr;
}

static int find_entry(const struct entry **entry, enum entry_kind kind, const char *name,
                      const char *function)
{
    const struct catalog *catalog;
    int error = name ? pmc__get_catalog_with(&catalog, name)
                     : pmc__fail(PMC_EINVAL, "%s: argument 'name' is NULL", function);

    if (error)
        return error;
    *entry = pmc__catalog_find(catalog, kind, name);
    return *entry ? 0 : pmc__catalog_fail_unknown(catalog, name, 1U << kind);
}

int pmc_metric_find(const struct pmc_metric **metric, const char *name)
{
    const struct entry *entry;

    if (!metric)
        return pmc__fail_static(PMC_EINVAL, "pmc_metric_find: argument 'metric' is NULL");
    int error = find_entry(&entry, ENTRY_METRIC, name, __func__);
    *metric = error ? nullptr : &entry->metric->info;
    return error;
}

int pmc_metric_group_find(const struct pmc_metric_group **group, const char *name)
{
    const struct entry *entry;

    if (!group)
        return pmc__fail_static(PMC_EINVAL, "pmc_metric_group_find: argument 'group' is NULL");
    int error = find_entry(&entry, ENTRY_GROUP, name, __func__);
    *group = error ? nullptr : &entry->group;
    return error;
}
