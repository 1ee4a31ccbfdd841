/* The internals of lib/symbols. */
#ifndef PMC_LIB_SYMBOLS_PRIVATE_H
#define PMC_LIB_SYMBOLS_PRIVATE_H

#include "symbols/symbols.h"
#include "util/compiler.h"

#include <elfutils/libdwfl.h>

/* The addresses of a function, or one contiguous part of a compilation unit. */
struct address_range {
    uint64_t start, size;
    const char *name;   /* a function's symbol name */
    char *display_name; /* the demangled name; owned, and created on first use */
    Dwarf_Die *unit;
};

/* Sorted for binary search, because libdw's lookups are linear in the number of symbols. */
struct range_table {
    struct address_range *ranges;
    size_t count, capacity;
    bool is_loaded;
};

struct symbols {
    char *path;
    Elf *elf; /* owned by `dwfl`; both are NULL for the kernel */
    int fd;
    Dwfl *dwfl;
    Dwfl_Module *module;
    GElf_Addr bias; /* libdw's addresses minus the file's addresses */
    struct range_table functions, units;
    Elf_Data *frame_index; /* .eh_frame_hdr, or NULL */
    uint64_t frame_index_address;
    char *image; /* a copy of the vDSO, or the contents of /proc/kallsyms */
};

/* If out of memory, the range is dropped and its addresses get no name. */
void symbols__add_range(struct range_table *table, struct address_range range);
void symbols__sort_ranges(struct range_table *table);

/* Returns the last range that starts at or before `address`, or null. */
struct address_range *symbols__find_range(const struct range_table *table, uint64_t address);
void symbols__free_ranges(struct range_table *table);

/* The find_debuginfo callback. */
int symbols__find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                             const char *path, const char *link, GElf_Word checksum, char **found);

/* Returns the last function start in the unwind tables at or before `address`, or 0. */
uint64_t symbols__find_frame_start(struct symbols *symbols, uint64_t address);

#endif
