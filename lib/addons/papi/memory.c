/* PAPI_get_dmem_info(): the memory usage of the process, from /proc/self/status. */
#include "addons/papi/library.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATUS_PATH "/proc/self/status"

constexpr int WINDOW_SIZE = 4096;

/* Returns the lines from "VmPeak:" onward, or null. The "Groups:" line before them can have any
 * length, so the file is read in overlapping windows until one contains all the memory lines. */
static const char *read_memory_lines(int fd, char buffer[WINDOW_SIZE + 1])
{
    for (off_t offset = 0;; offset += WINDOW_SIZE / 2) {
        ssize_t length = pread(fd, buffer, WINDOW_SIZE, offset);

        if (length <= 0)
            return nullptr;
        buffer[length] = '\0';
        const char *lines = strstr(buffer, "\nVmPeak:");
        if (lines && (length < WINDOW_SIZE || lines < buffer + WINDOW_SIZE / 2))
            return lines;
    }
}

/* Returns the value after `label`, or 0. The search starts at *lines, which it advances. */
static long long parse_field(const char **lines, const char *label)
{
    const char *line = strstr(*lines, label);

    if (!line)
        return 0;
    *lines = line;
    return strtoll(line + strlen(label), nullptr, 10);
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *memory)
{
    char buffer[WINDOW_SIZE + 1];

    if (!memory)
        return FAIL_NULL(memory);

    int fd = open(STATUS_PATH, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pmc__papi_fail(PAPI_ESYS, STATUS_PATH " cannot be opened");
    const char *lines = read_memory_lines(fd, buffer);
    close(fd);
    if (!lines)
        return pmc__papi_fail(PAPI_ESYS, STATUS_PATH " has no VmPeak line");

    *memory = (PAPI_dmem_info_t){.pagesize = getpagesize()};
    memory->peak = parse_field(&lines, "VmPeak:");
    memory->size = parse_field(&lines, "VmSize:");
    memory->locked = parse_field(&lines, "VmLck:");
    memory->high_water_mark = parse_field(&lines, "VmHWM:");
    memory->resident = parse_field(&lines, "VmRSS:");
    memory->shared = parse_field(&lines, "RssFile:");
    memory->shared += parse_field(&lines, "RssShmem:");
    memory->heap = parse_field(&lines, "VmData:");
    memory->stack = parse_field(&lines, "VmStk:");
    memory->text = parse_field(&lines, "VmExe:");
    memory->library = parse_field(&lines, "VmLib:");
    memory->pte = parse_field(&lines, "VmPTE:");
    return PAPI_OK;
}
