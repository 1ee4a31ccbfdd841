#include "symbols/private.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static int provide_elf(Dwfl_Module *, void **user, const char *, Dwarf_Addr, char **path, Elf **elf)
{
    const struct symbols *symbols = *user;

    *path = strdup(symbols->path);
    *elf = symbols->elf;
    return symbols->fd;
}

/* Transfers ownership of the ELF handle and the file descriptor to libdw. */
static bool report_module(struct symbols *symbols)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = provide_elf,
                                             .find_debuginfo = symbols__find_debug_file};
    void **user;

    symbols->dwfl = dwfl_begin(&callbacks);
    if (symbols->dwfl)
        symbols->module = dwfl_report_module(symbols->dwfl, symbols->path, 0, UINT64_MAX);
    if (!symbols->module)
        return false;
    dwfl_module_info(symbols->module, &user, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    *user = symbols;
    dwfl_report_end(symbols->dwfl, nullptr, nullptr);
    return true;
}

static bool is_loadable(Elf *elf)
{
    GElf_Ehdr header;

    return gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

/* Takes ownership of `elf` and `fd`. */
static struct symbols *open_elf(const char *path, Elf *elf, int fd)
{
    struct symbols *symbols = is_loadable(elf) ? calloc(1, sizeof *symbols) : nullptr;

    if (symbols)
        *symbols = (struct symbols){.path = strdup(path), .elf = elf, .fd = fd};
    if (!symbols || !symbols->path || !report_module(symbols)) {
        elf_end(elf);
        if (fd >= 0)
            close(fd);
    } else if (dwfl_module_getelf(symbols->module, &symbols->bias)) {
        return symbols;
    }
    symbols_close(symbols);
    return nullptr;
}

struct symbols *symbols_open(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return nullptr;
    elf_version(EV_CURRENT);
    /* Read instead of mapped, which is libdw's default, so that rebuilding the file cannot raise
     * SIGBUS. */
    return open_elf(path, elf_begin(fd, ELF_C_READ, nullptr), fd);
}

struct symbols *symbols_open_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    ElfW(Ehdr) *header = (ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);

    if (!header)
        return nullptr;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    char *image = malloc(size); /* libelf may write to its image */
    if (!image)
        return nullptr;
    elf_version(EV_CURRENT);
    struct symbols *symbols = open_elf("[vdso]", elf_memory(memcpy(image, header, size), size), -1);
    if (symbols)
        symbols->image = image;
    else
        free(image);
    return symbols;
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    symbols__free_ranges(&symbols->functions);
    symbols__free_ranges(&symbols->units);
    dwfl_end(symbols->dwfl);
    free(symbols->image);
    free(symbols->path);
    free(symbols);
}

uint64_t symbols_offset_to_address(const struct symbols *symbols, uint64_t offset)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(symbols->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    return offset;
}
