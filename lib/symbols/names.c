/* Functions and source lines. */
#include "symbols/private.h"

#include <stdlib.h>
#include <string.h>

/* The C++ runtime's demangler. <cxxabi.h> cannot be included from C. */
char *demangle(const char *name, char *buffer, size_t *capacity,
               int *status) __asm__("__cxa_demangle");

static void load_functions(struct symbols *symbols)
{
    int count = dwfl_module_getsymtab(symbols->module);

    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(symbols->module, i, &symbol, &address, &section,
                                                   nullptr, nullptr);

        if (name && *name && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            symbols__add_range(&symbols->functions,
                               (struct address_range){.start = address - symbols->bias,
                                                      .size = symbol.st_size,
                                                      .name = name});
    }
    symbols__sort_ranges(&symbols->functions);
}

static char *create_display_name(const char *name)
{
    char *unversioned = strndup(name, strcspn(name, "@")); /* without its symbol version */
    int status;
    /* Without the prefix check, the C function "f" would be demangled as the type float. */
    char *demangled = unversioned && strncmp(unversioned, "_Z", 2) == 0
                          ? demangle(unversioned, nullptr, nullptr, &status)
                          : nullptr;

    if (!demangled)
        return unversioned;
    free(unversioned);
    return demangled;
}

/* A symbol of size 0, as in assembly code, extends to the next function. */
static bool contains_address(struct symbols *symbols, const struct address_range *function,
                             uint64_t address)
{
    if (function->size)
        return address - function->start < function->size;
    return symbols__find_frame_start(symbols, address) <= function->start;
}

const char *symbols_find_function(struct symbols *symbols, uint64_t address, uint64_t *start)
{
    if (!symbols->functions.is_loaded)
        load_functions(symbols);

    struct address_range *function = symbols__find_range(&symbols->functions, address);
    if (function && contains_address(symbols, function, address)) {
        if (start)
            *start = function->start;
        if (!function->display_name)
            function->display_name = create_display_name(function->name);
        return function->display_name;
    }
    if (start && !(*start = symbols__find_frame_start(symbols, address)))
        *start = address;
    return nullptr;
}

/* Reads the ranges from each compilation unit, because Clang writes no .debug_aranges. */
static void load_units(struct symbols *symbols)
{
    Dwarf_Addr bias, base, start, end;

    for (Dwarf_Die *unit = nullptr; (unit = dwfl_module_nextcu(symbols->module, unit, &bias));)
        for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
            if (start > 1 && end > start) /* the linker moves discarded code to 0 or 1 */
                symbols__add_range(
                    &symbols->units,
                    (struct address_range){.start = start, .size = end - start, .unit = unit});
    symbols__sort_ranges(&symbols->units);
}

const char *symbols_find_line(struct symbols *symbols, uint64_t address, unsigned *line)
{
    int number = 0;

    if (!symbols->units.is_loaded)
        load_units(symbols);

    const struct address_range *unit_range = symbols__find_range(&symbols->units, address);
    if (!unit_range || address - unit_range->start >= unit_range->size)
        return nullptr;
    Dwarf_Line *row = dwarf_getsrc_die(unit_range->unit, address);
    if (dwarf_lineno(row, &number) != 0)
        return nullptr;
    *line = (unsigned)number;
    return dwarf_linesrc(row, nullptr, nullptr);
}
