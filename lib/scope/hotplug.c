/* The kernel cannot open a counter on an offline CPU, so work on a CPU that comes online later is
 * not counted. The times of the other counters do not reveal that, so this file detects it. */
#include "scope/detail.h"

#include "util/error.h"
#include "util/sysfs.h"

#include <string.h>

constexpr size_t CHUNK_SIZE = 512; /* a signal handler's stack is small */

int pmc__scope_reopen_online_file(struct scope_detail *detail)
{
    char path[PATH_MAX];

    if (!detail->online_list || pmc__owned_file_is_open(&detail->online_file))
        return 0;
    int error =
        pmc__owned_file_open(&detail->online_file, pmc__sysfs_format_path(path, CPUS_ONLINE));
    return error ? pmc__fail_errno(-error, path) : 0;
}

int pmc__scope_watch_online(struct scope_detail *detail)
{
    hwloc_const_bitmap_t online = detail->topology->online;
    hwloc_bitmap_t present = hwloc_bitmap_alloc();

    if (!present)
        return pmc__fail_memory();
    bool has_offline_cpus = pmc__read_cpu_list(present, CPUS_PRESENT) == 0 &&
                            !hwloc_bitmap_iszero(online) &&
                            !hwloc_bitmap_isincluded(present, online);
    hwloc_bitmap_free(present);
    if (!has_offline_cpus)
        return 0;

    char *list;
    if (hwloc_bitmap_list_asprintf(&list, online) < 0)
        return pmc__fail_memory();
    detail->online_list = list;
    return pmc__scope_reopen_online_file(detail);
}

bool pmc__scope_has_unmonitored_cpus(const struct scope *scope)
{
    const char *initial_list = scope->detail->online_list;
    char chunk[CHUNK_SIZE];

    for (size_t offset = 0; initial_list; offset += sizeof chunk) {
        ssize_t length =
            pmc__owned_file_read(&scope->detail->online_file, chunk, sizeof chunk, (off_t)offset);
        size_t remaining = strlen(initial_list + offset);

        if (remaining < sizeof chunk)
            return length != (ssize_t)remaining + 1 ||
                   memcmp(chunk, initial_list + offset, remaining) != 0;
        if (length != sizeof chunk || memcmp(chunk, initial_list + offset, sizeof chunk) != 0)
            return true;
    }
    return false;
}
