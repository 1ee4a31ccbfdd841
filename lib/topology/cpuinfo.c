#include "topology/cpuinfo.h"

#include "util/compiler.h"
#include "util/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t FIRST_CPU_BYTES = 4096;

/* Each architecture has its own keys. Returns the value of the first of `keys` that is present. */
static const char *find_value(const char *contents, const char *const *keys)
{
    for (; *keys; keys++) {
        for (const char *line = contents; *line; line += strspn(line, "\n")) {
            if (strncmp(line, *keys, strlen(*keys)) == 0) {
                const char *rest = line + strlen(*keys) + strspn(line + strlen(*keys), " \t");

                if (*rest == ':')
                    return rest + 1 + strspn(rest + 1, " \t");
            }
            line = strchrnul(line, '\n');
        }
    }
    return "";
}

#define FIND_VALUE(contents, ...) find_value(contents, (const char *const[]){__VA_ARGS__, nullptr})
#define FIND_NUMBER(contents, ...) (unsigned)strtoul(FIND_VALUE(contents, __VA_ARGS__), nullptr, 0)

static void copy_line(char copy[CPU_STRING_SIZE], const char *line)
{
    size_t length = strcspn(line, "\n");

    while (length > 0 && line[length - 1] == ' ')
        length--;
    snprintf(copy, CPU_STRING_SIZE, "%.*s", (int)length, line);
}

/* On Arm, the kernel reports only numeric identifiers. */
static void set_arm_names(struct cpuinfo *cpu, unsigned implementer)
{
    static const struct {
        unsigned code;
        char name[12];
    } vendors[] = {{0x41, "Arm"},       {0x42, "Broadcom"}, {0x43, "Cavium"},   {0x46, "Fujitsu"},
                   {0x48, "HiSilicon"}, {0x4e, "NVIDIA"},   {0x51, "Qualcomm"}, {0x61, "Apple"},
                   {0x6d, "Microsoft"}, {0xc0, "Ampere"}};

    snprintf(cpu->vendor, sizeof cpu->vendor, "Arm implementer 0x%02x", implementer);
    for (size_t i = 0; i < ARRAY_SIZE(vendors); i++)
        if (vendors[i].code == implementer)
            copy_line(cpu->vendor, vendors[i].name);
    if (!cpu->name[0])
        snprintf(cpu->name, sizeof cpu->name, "%.32s part 0x%03x", cpu->vendor, cpu->model);
}

void pmc__cpuinfo_read(struct cpuinfo *cpu)
{
    char contents[FIRST_CPU_BYTES];

    pmc__sysfs_read(contents, sizeof contents, "/proc/cpuinfo");
    *cpu = (struct cpuinfo){
        .family = FIND_NUMBER(contents, "cpu family", "CPU architecture"),
        .model = FIND_NUMBER(contents, "CPU part", "model"),
        .stepping = FIND_NUMBER(contents, "stepping", "CPU revision"),
        .mhz = FIND_NUMBER(contents, "cpu MHz", "clock"),
        .is_virtual = strstr(contents, " hypervisor") != nullptr,
    };
    copy_line(cpu->vendor, FIND_VALUE(contents, "vendor_id"));
    copy_line(cpu->name, FIND_VALUE(contents, "model name", "cpu model", "cpu"));
    if (*FIND_VALUE(contents, "CPU implementer"))
        set_arm_names(cpu, FIND_NUMBER(contents, "CPU implementer"));
}
