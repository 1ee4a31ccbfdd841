/* The catalog of metrics, metric groups and user-defined presets. A published catalog is immutable
 * and is never freed; loading a file publishes a new one. Readers therefore take no lock, and
 * fork() is safe. */
#ifndef PMC_LIB_EVENT_CATALOG_H
#define PMC_LIB_EVENT_CATALOG_H

#include "definitions/metric.h"
#include "event/event.h"
#include "util/hash_table.h"

#include <string.h>

enum { GROUP_METRIC_LIMIT = 1024 };

/* Selects the vendor's metric or group, where a built-in or user-defined one has the same name. */
#define VENDOR_PREFIX "vendor::"

static inline const char *skip_vendor_prefix(const char *name)
{
    return name + (strncasecmp(name, VENDOR_PREFIX, strlen(VENDOR_PREFIX)) == 0
                       ? strlen(VENDOR_PREFIX)
                       : 0);
}

/* A preset is resolved when it is defined, so using it cannot recurse. */
struct user_preset {
    struct event *event;
    int error;
    char *reason; /* why this machine cannot count it, or null */
};

enum entry_kind : unsigned char { ENTRY_PRESET, ENTRY_METRIC, ENTRY_GROUP, ENTRY_KIND_COUNT };

struct entry {
    enum entry_kind kind;
    bool is_imported; /* from the vendor tables */
    const char *name;
    union {
        struct user_preset preset;
        struct metric *metric;
        struct pmc_metric_group group;
    };
    struct entry *next_owned;
};

/* The entries of one kind, in the order of their first definitions. */
struct entry_list {
    const struct entry **entries;
    size_t count, capacity;
    struct hash_table indices; /* by hash_name(): the index in `entries`, plus 1 */
};

struct catalog {
    const struct catalog *base;
    struct entry *owned; /* created for this catalog; the other entries belong to its bases */
    struct entry_list lists[ENTRY_KIND_COUNT];
    bool has_replaced_metrics; /* its groups may point to them, until pmc__catalog_finish() */
};

/* The current catalog: the built-in definitions, PMC_DEFINITIONS and each loaded file. */
int pmc__get_catalog(const struct catalog **catalog);

/* The same, but it may store null if the user has defined nothing, which avoids parsing the
 * built-in definitions. */
int pmc__get_user_catalog(const struct catalog **catalog);

/* The current catalog, after importing the vendor metric or group `name` if there is one. */
[[nodiscard]] int pmc__get_catalog_with(const struct catalog **catalog, const char *name);

/* The current catalog, or null if none has been built yet. */
const struct catalog *pmc__peek_catalog(void);

/* Both accept a null catalog, and return null if there is no such entry. */
const struct entry *pmc__catalog_find(const struct catalog *catalog, enum entry_kind kind,
                                      const char *name);
const struct entry *pmc__catalog_get_entry(const struct catalog *catalog, enum entry_kind kind,
                                           size_t index);

/* Fails with PMC_ENAME and a spelling suggestion. `kinds` is a bit mask of the entry kinds
 * searched. */
int pmc__catalog_fail_unknown(const struct catalog *catalog, const char *name, unsigned kinds);

/* An ordered list of metrics without duplicates. */
struct metric_list {
    size_t count;
    const struct pmc_metric *metrics[GROUP_METRIC_LIMIT];
};

/* Does nothing if the list has the metric. */
[[nodiscard]] int pmc__metric_list_append(struct metric_list *list,
                                          const struct pmc_metric *metric);

/* Appends the metrics of the group `name`, or the metric `name`. `is_group` may be null. */
int pmc__catalog_collect(const struct catalog *catalog, const char *name, struct metric_list *list,
                         bool *is_group);

/* Creates an unpublished catalog with the entries of `base`, which may be null. The caller frees
 * *catalog, also on failure. */
int pmc__catalog_create(struct catalog **catalog, const struct catalog *base);
void pmc__catalog_free(struct catalog *catalog);

/* Each replaces the entry of the same kind and name. The catalog takes ownership of the argument,
 * even on failure. */
int pmc__catalog_put_preset(struct catalog *catalog, struct user_preset preset);
int pmc__catalog_put_metric(struct catalog *catalog, struct metric *metric);

/* Copies its argument. */
int pmc__catalog_put_group(struct catalog *catalog, const struct pmc_metric_group *group,
                           bool is_imported);

/* catalog_vendor.c. Vendor metrics enter a catalog only when they are named, because a table has
 * hundreds. Importing a name that the table lacks does nothing. */
[[nodiscard]] int pmc__catalog_import(struct catalog *catalog, const char *name);
[[nodiscard]] int pmc__catalog_import_all(struct catalog *catalog);

/* False if `name` already has a meaning, so that the vendor table need not be read. */
bool pmc__catalog_may_import(const struct catalog *catalog, const char *name);

struct suggestion;
void pmc__suggest_vendor_metrics(struct suggestion *suggestion);

/* Makes every group refer to the current metric of each name. Call it before publishing. */
[[nodiscard]] int pmc__catalog_finish(struct catalog *catalog);

/* Builds a catalog from `base` and the text of a definitions file. If `base` is null, the text is
 * trusted and its events are not resolved. `file` is the name for messages. */
[[nodiscard]] int pmc__catalog_build(struct catalog **catalog, const struct catalog *base,
                                     const char *file, const char *text, size_t size);

/* Resolves the events of a preset's formula. The catalog's presets take precedence. */
[[nodiscard]] int pmc__user_preset_create(struct user_preset *preset, const struct catalog *catalog,
                                          const char *name, const char *description,
                                          const struct formula *formula);

/* Whether a metric or a group in the current catalog has this name. */
bool pmc__is_metric_name(const char *name);

/* Whether an event failed because of this machine or this user, and not because of its name. */
static inline bool pmc__is_unavailable_error(int error)
{
    return error == PMC_EUNAVAIL || error == PMC_EPERM;
}

#endif
