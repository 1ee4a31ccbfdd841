/* Identifies immutable strings: those in a read-only segment of the main program. A shared library
 * does not qualify, because after dlclose() another one may be loaded at its address. */
#include "region/recorder.h"

#include <link.h>

static struct dl_phdr_info program;

static int save_program_headers(struct dl_phdr_info *first_object, size_t, void *)
{
    if (!*first_object->dlpi_name)
        program = (struct dl_phdr_info){.dlpi_addr = first_object->dlpi_addr,
                                        .dlpi_phdr = first_object->dlpi_phdr,
                                        .dlpi_phnum = first_object->dlpi_phnum};
    return 1;
}

[[gnu::constructor(101)]] static void find_program_headers(void)
{
    dl_iterate_phdr(save_program_headers, nullptr);
}

bool pmc__is_string_literal(const char *name, size_t length)
{
    for (size_t i = 0; i < program.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program.dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)name - program.dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && offset < segment->p_memsz &&
            length < segment->p_memsz - offset)
            return name[length] == '\0';
    }
    return false;
}
