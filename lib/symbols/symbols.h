/* Names and source lines for the addresses of an ELF file, through libdw. It finds separate debug
 * files by build ID and by debug link, and never asks a debuginfod server. It neither prints nor
 * exits. One thread uses an object at a time. */
#ifndef PMC_LIB_SYMBOLS_SYMBOLS_H
#define PMC_LIB_SYMBOLS_SYMBOLS_H

#include <stdint.h>

struct symbols;

/* Returns null if the file cannot be read or is not ELF. The object holds open file descriptors. */
struct symbols *symbols_open(const char *path);

/* Opens this process's vDSO, which every process of the same word size shares. */
struct symbols *symbols_open_vdso(void);

/* Opens the running kernel's functions, without lines. Returns null if their addresses are hidden.
 */
struct symbols *symbols_open_kernel(void);

/* Invalidates every string that `symbols` returned. Accepts null. */
void symbols_close(struct symbols *symbols);

/* Addresses in this interface are those that nm shows: the address in memory minus the load bias
 * (link_map.l_addr). This converts a file offset, or returns it unchanged if no segment contains
 * it. */
uint64_t symbols_offset_to_address(const struct symbols *symbols, uint64_t offset);

/* Returns the demangled name of the function that contains `address`, or null if no symbol does. If
 * `start` is not null, it is set to the function's first address, which the unwind tables provide
 * even for stripped code, or else to `address`. */
const char *symbols_find_function(struct symbols *symbols, uint64_t address, uint64_t *start);

/* Returns the source file and sets *line, or returns null if there is no debug information. */
const char *symbols_find_line(struct symbols *symbols, uint64_t address, unsigned *line);

/* Where a function saves a register of its caller. */
struct saved_register {
    enum { SAVED_SAME_VALUE, SAVED_ON_STACK, SAVED_UNDEFINED } location;
    int32_t offset; /* from the caller's stack pointer */
};

/* The rule that computes the caller's registers at one instruction. */
struct frame_rule {
    /* The caller's stack pointer is one of these registers plus `offset`. */
    enum { FRAME_UNKNOWN, FRAME_FROM_STACK_POINTER, FRAME_FROM_FRAME_POINTER } base;
    int32_t offset;
    struct saved_register return_address; /* SAVED_UNDEFINED in the outermost frame */
    struct saved_register frame_pointer;
};

/* Reads the unwind tables. `base` is FRAME_UNKNOWN except for x86-64 and arm64 code. */
struct frame_rule symbols_get_frame_rule(struct symbols *symbols, uint64_t address);

#endif
