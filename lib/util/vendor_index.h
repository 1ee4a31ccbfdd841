/* The file that `pmc_avail --import` writes and the library reads: a header, a hash table with
 * linear probing, and records. Integers are little-endian. A slot gives the byte range of
 * consecutive records, and a record is a fixed number of NUL-terminated strings. */
#ifndef PMC_LIB_UTIL_VENDOR_INDEX_H
#define PMC_LIB_UTIL_VENDOR_INDEX_H

#include "util/hash.h"
#include "util/user_data.h"

#define VENDOR_INDEX_NAME "vendor-tables.index"
#define VENDOR_INDEX_MAGIC "pmcapi1"

constexpr size_t VENDOR_MODEL_SIZE = 128;
constexpr size_t VENDOR_RANGE_LIMIT = 16 << 20;

struct vendor_index_header {
    char magic[sizeof VENDOR_INDEX_MAGIC];
    uint32_t slot_count;
    uint32_t file_size;
};

struct vendor_index_slot {
    uint64_t key;
    uint32_t offset; /* from the start of the file; 0 in an empty slot */
    uint32_t size;
};

enum vendor_kind : unsigned char {
    VENDOR_CPU,
    VENDOR_EVENT,
    VENDOR_METRIC,
    VENDOR_GROUP,
    VENDOR_KIND_COUNT
};

/* A field that does not apply is "". */
union vendor_record {
    struct {
        const char *name; /* for VENDOR_CPU, a CPU ID */
        const char *pmu;  /* a name or a shell pattern; "" for the core PMU */
        /* The model of a CPU, the terms of an event, the expression of a metric, or the
         * comma-separated metrics of a group. */
        const char *definition;
        const char *description;
        const char *problem;    /* why it cannot be used */
        const char *scale;      /* of a metric, as a decimal number */
        const char *unit;       /* of a metric after scaling */
        const char *parent;     /* of a top-down metric; its own name at level 1 */
        const char *constraint; /* perf's MetricConstraint */
    };
    const char *fields[9];
};

static inline size_t get_vendor_field_count(enum vendor_kind kind)
{
    return kind == VENDOR_METRIC ? 9 : 5;
}

/* perf separates an event from its unit mask with '.', libpfm4 with ':' and LIKWID with '_'. */
static inline unsigned char fold_vendor_character(char character)
{
    if (character == '.' || character == ':')
        return '_';
    return (unsigned char)(character >= 'A' && character <= 'Z' ? character + ('a' - 'A')
                                                                : character);
}

/* The key of the records with this name, or of all records of the model if `name` is "". The model
 * of a VENDOR_CPU record is "". */
static inline uint64_t make_vendor_key(enum vendor_kind kind, const char *model, const char *name)
{
    uint64_t key = hash_mix(kind, strlen(model) + VENDOR_KIND_COUNT);

    for (; *model; model++)
        key = hash_mix(key, (unsigned char)*model);
    for (; *name; name++)
        key = hash_mix(key, fold_vendor_character(*name));
    return key;
}

/* The value of PMC_EVENT_DIR, or null if it is unset or empty. */
static inline const char *get_forced_vendor_directory(void)
{
    const char *directory = secure_getenv("PMC_EVENT_DIR");

    return directory && *directory ? directory : nullptr;
}

/* PMC_EVENT_DIR, or else a directory in the user's data directory. Returns false if the
 * environment has neither, or the path is too long. */
static inline bool get_user_vendor_path(char path[PATH_MAX])
{
    const char *directory = get_forced_vendor_directory();

    return directory ? snprintf(path, PATH_MAX, "%s/" VENDOR_INDEX_NAME, directory) < PATH_MAX
                     : get_user_data_path(path, VENDOR_INDEX_NAME);
}

#endif
