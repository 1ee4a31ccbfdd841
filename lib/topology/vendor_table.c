#include "topology/vendor_table.h"

#include "topology/cpu_id.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The writer keeps the hash table at most half full, so only a corrupt one reaches this. */
constexpr size_t MAX_PROBES = 1024;

static bool read_range(const struct vendor_table *table, void *buffer, size_t size, uint64_t offset)
{
    return offset <= INT32_MAX && pread(table->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static int fail_corrupt(void)
{
    return pmc__fail_static(PMC_ESYSTEM, "the file " VENDOR_INDEX_NAME
                                         " is corrupt; run pmc_avail --import again");
}

/* Leaves slot->offset 0 if the key is absent. */
static int find_slot(struct vendor_index_slot *slot, const struct vendor_table *table, uint64_t key)
{
    for (size_t i = 0; i < MAX_PROBES; i++) {
        uint64_t index = (key % table->slot_count + i) % table->slot_count;

        if (!read_range(table, slot, sizeof *slot,
                        sizeof(struct vendor_index_header) + index * sizeof *slot))
            break;
        *slot = (struct vendor_index_slot){le64toh(slot->key), le32toh(slot->offset),
                                           le32toh(slot->size)};
        if (slot->offset == 0 || slot->key == key)
            return 0;
    }
    return fail_corrupt();
}

static int split_records(struct vendor_records *records, size_t size, size_t field_count)
{
    const char *next = records->strings;
    size_t string_count = 0;

    if (records->strings[size - 1] != '\0')
        return fail_corrupt();
    for (size_t offset = 0; offset < size; offset += strlen(next + offset) + 1)
        string_count++;
    if (string_count % field_count != 0)
        return fail_corrupt();
    records->items = calloc(string_count / field_count, sizeof *records->items);
    if (!records->items)
        return pmc__fail_memory();
    records->count = string_count / field_count;
    for (size_t i = 0; i < string_count; i++, next += strlen(next) + 1)
        records->items[i / field_count].fields[i % field_count] = next;
    return 0;
}

int pmc__vendor_table_read(struct vendor_records *records, const struct vendor_table *table,
                           enum vendor_kind kind, const char *name)
{
    struct vendor_index_slot slot;

    *records = (struct vendor_records){};
    if (table->state != TABLE_OPEN || (name && !*name))
        return 0;
    int error = find_slot(&slot, table, make_vendor_key(kind, table->model, name ? name : ""));
    if (error || slot.offset == 0)
        return error;
    if (slot.size == 0 || slot.size > VENDOR_RANGE_LIMIT)
        return fail_corrupt();
    records->strings = malloc(slot.size);
    if (!records->strings)
        return pmc__fail_memory();
    if (!read_range(table, records->strings, slot.size, slot.offset))
        return fail_corrupt();
    return split_records(records, slot.size, get_vendor_field_count(kind));
}

void pmc__vendor_records_free(struct vendor_records *records)
{
    free(records->items);
    free(records->strings);
}

/* Sets table->model, unless the index lacks the ID. */
static int find_model(struct vendor_table *table, const char *id)
{
    struct vendor_records records;
    int error = pmc__vendor_table_read(&records, table, VENDOR_CPU, id);

    if (records.count > 0)
        snprintf(table->model, sizeof table->model, "%s", records.items->definition);
    pmc__vendor_records_free(&records);
    return error;
}

/* A few x86 models have several tables, which the index lists as ID-STEPPING. */
static int select_model(struct vendor_table *table, size_t core_type)
{
    char id[CPU_ID_SIZE];
    char full_id[CPU_ID_SIZE + sizeof "-ffffffff"];
    int revision = pmc__get_cpu_revision(core_type);
    int error = 0;

    pmc__get_cpu_id(id, core_type);
    snprintf(full_id, sizeof full_id, "%s-%x", id, (unsigned)revision);
    if (revision >= 0)
        error = find_model(table, full_id);
    return error || *table->model ? error : find_model(table, id);
}

static bool read_header(struct vendor_table *table)
{
    struct vendor_index_header header;
    struct stat status;

    if (fstat(table->fd, &status) != 0 || !read_range(table, &header, sizeof header, 0))
        return false;
    table->slot_count = le32toh(header.slot_count);
    return memcmp(header.magic, VENDOR_INDEX_MAGIC, sizeof header.magic) == 0 &&
           table->slot_count > 0 && (uint64_t)status.st_size == le32toh(header.file_size);
}

static int open_index(struct vendor_table *table, const char *path, size_t core_type)
{
    *table = (struct vendor_table){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (table->fd < 0) {
        /* EACCES is usually the home directory of another user. */
        if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
            table->state = TABLE_UNREADABLE;
        return pmc__is_resource_error(-errno) ? pmc__fail_errno(errno, path) : 0;
    }
    table->state = TABLE_OPEN;
    int error = read_header(table) ? select_model(table, core_type) : PMC_ESYSTEM;
    if (error || !*table->model) {
        pmc__vendor_table_close(table);
        table->state = error ? TABLE_UNREADABLE : TABLE_LACKS_CPU;
    }
    return error == PMC_ENOMEM ? error : 0;
}

int pmc__vendor_table_open(struct vendor_table *table, size_t core_type)
{
    char path[PATH_MAX];

    *table = (struct vendor_table){};
    int error = get_user_vendor_path(path) ? open_index(table, path, core_type) : 0;
    if (error || table->state == TABLE_OPEN || get_forced_vendor_directory())
        return error;

    enum vendor_table_state user_state = table->state;
    error = open_index(table, SYSTEM_VENDOR_DIRECTORY "/" VENDOR_INDEX_NAME, core_type);
    if (user_state > table->state)
        table->state = user_state;
    return error;
}

void pmc__vendor_table_close(struct vendor_table *table)
{
    if (table->state == TABLE_OPEN)
        close(table->fd);
}

int pmc__read_vendor_records(struct vendor_records *records, size_t core_type,
                             enum vendor_kind kind, const char *name)
{
    struct vendor_table table;
    int error = pmc__vendor_table_open(&table, core_type);

    *records = (struct vendor_records){};
    if (!error)
        error = pmc__vendor_table_read(records, &table, kind, name);
    pmc__vendor_table_close(&table);
    return error;
}

const char *pmc__get_vendor_import_hint(void)
{
    static const char *const hints[] = {
        [TABLE_NOT_IMPORTED] =
            "for perf's vendor names, run pmc_avail --import PATH with a Linux source tree, its "
            "tarball (Debian: linux-source-6.12) or its tools/perf/pmu-events directory, or "
            "configure pmcapi --with-pmu-events=PATH for all users",
        [TABLE_LACKS_CPU] = "the imported vendor tables lack this CPU; run pmc_avail --import with "
                            "the source of a newer Linux",
        [TABLE_UNREADABLE] = "the file " VENDOR_INDEX_NAME " is corrupt or from another version "
                             "of pmcapi; run pmc_avail --import again",
        [TABLE_OPEN] = nullptr,
    };
    struct vendor_table table;
    int error = pmc__vendor_table_open(&table, 0);

    pmc__vendor_table_close(&table);
    return error ? nullptr : hints[table.state];
}
