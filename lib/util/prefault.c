#include "util/prefault.h"

#include <link.h>
#include <stdint.h>
#include <sys/param.h>
#include <unistd.h>

/* More than the size of the library. It bounds the work if the library is linked statically. */
constexpr uintptr_t MAX_DISTANCE_BYTES = 1 << 20;

/* The linker defines this at the ELF header of the object that contains the reference. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
[[gnu::visibility("hidden")]] extern const ElfW(Ehdr) __ehdr_start;

/* A page can begin in a red zone of ASan. */
[[gnu::no_sanitize_address]] static void read_pages(const char *pointer, uintptr_t start,
                                                    uintptr_t end)
{
    uintptr_t address = (uintptr_t)pointer;
    uintptr_t page_size = (uintptr_t)getpagesize();

    if (address < start || address >= end)
        return;
    start = address - MIN(address - start, MAX_DISTANCE_BYTES);
    end = address + MIN(end - address, MAX_DISTANCE_BYTES);
    for (uintptr_t page = start & ~(page_size - 1); page < end; page += page_size)
        (void)*(const volatile char *)page; /* NOLINT(performance-no-int-to-ptr) */
}

void pmc__prefault_library(void)
{
    const char *header = (const char *)&__ehdr_start;
    uintptr_t load_bias = 0;

    /* The header is only the first of the bytes that are mapped there. */
    __asm__("" : "+r"(header));
    const ElfW(Phdr) *segments = (const void *)(header + __ehdr_start.e_phoff);
    for (size_t i = 0; i < __ehdr_start.e_phnum; i++) {
        const ElfW(Phdr) *segment = &segments[i];

        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            load_bias = (uintptr_t)header - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
            continue;

        uintptr_t start = load_bias + segment->p_vaddr;
        /* A function and a string of the library locate its code and its constants. */
        read_pages((const char *)pmc__prefault_library, start, start + segment->p_filesz);
        read_pages(__func__, start, start + segment->p_filesz);
    }
}
