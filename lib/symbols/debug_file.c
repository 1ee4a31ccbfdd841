/* Finds separate debug files on the local machine. libdw's standard search would also query a
 * debuginfod server. */
#include "symbols/private.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool has_checksum(int fd, GElf_Word expected)
{
    unsigned char block[16384];
    uLong sum = crc32(0, nullptr, 0);

    for (ssize_t size; (size = read(fd, block, sizeof block)) > 0;)
        sum = crc32(sum, block, (uInt)size);
    return sum == expected;
}

/* The debug file of another build would give wrong names. */
static bool matches_module(Dwfl_Module *module, int fd, GElf_Word checksum)
{
    const unsigned char *id;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &id, &address);

    if (size <= 0)
        return has_checksum(fd, checksum);
    Elf *elf = elf_begin(fd, ELF_C_READ, nullptr);
    const void *file_id;
    bool is_equal =
        dwelf_elf_gnu_build_id(elf, &file_id) == size && memcmp(file_id, id, (size_t)size) == 0;
    elf_end(elf);
    return is_equal;
}

static int open_debug_link(Dwfl_Module *module, const char *path, const char *link,
                           GElf_Word checksum, char **found)
{
    static const char *const directories[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    int directory_length = (int)(basename(path) - path);

    for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
        char name[PATH_MAX];

        snprintf(name, sizeof name, "%s%.*s%s%s", directories[i][0], directory_length, path,
                 directories[i][1], link);
        int fd = strcmp(name, path) == 0 ? -1 : open(name, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (matches_module(module, fd, checksum)) {
            *found = strdup(name);
            return fd;
        }
        close(fd);
    }
    return -1;
}

int symbols__find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                             const char *path, const char *link, GElf_Word checksum, char **found)
{
    int fd = dwfl_build_id_find_debuginfo(module, user, name, base, path, link, checksum, found);

    return fd < 0 && path && link ? open_debug_link(module, path, link, checksum, found) : fd;
}
