/* Reads the imported vendor table of one core type. A look-up is a few pread() calls. Nothing stays
 * open or mapped, so a new import takes effect at once and cannot fault a running program. */
#ifndef PMC_LIB_TOPOLOGY_VENDOR_TABLE_H
#define PMC_LIB_TOPOLOGY_VENDOR_TABLE_H

#include "util/vendor_index.h"

/* In the order in which they are reported, if two indexes have different states. */
enum vendor_table_state : unsigned char {
    TABLE_NOT_IMPORTED,
    TABLE_LACKS_CPU,
    TABLE_UNREADABLE,
    TABLE_OPEN
};

struct vendor_table {
    enum vendor_table_state state;
    int fd;
    uint32_t slot_count;
    char model[VENDOR_MODEL_SIZE];
};

struct vendor_records {
    union vendor_record *items;
    size_t count;
    char *strings;
};

/* Fails only for lack of descriptors or memory. A table that is not TABLE_OPEN has no records. The
 * caller closes it in either case. */
[[nodiscard]] int pmc__vendor_table_open(struct vendor_table *table, size_t core_type);
void pmc__vendor_table_close(struct vendor_table *table);

/* Reads the records that have this name in any spelling, or all of the kind if `name` is null. The
 * caller frees *records, also on failure. */
[[nodiscard]] int pmc__vendor_table_read(struct vendor_records *records,
                                         const struct vendor_table *table, enum vendor_kind kind,
                                         const char *name);
void pmc__vendor_records_free(struct vendor_records *records);

/* The same as open, read and close. */
[[nodiscard]] int pmc__read_vendor_records(struct vendor_records *records, size_t core_type,
                                           enum vendor_kind kind, const char *name);

/* What the user must do to get this CPU's vendor names, or null if they are available. */
const char *pmc__get_vendor_import_hint(void);

#endif
