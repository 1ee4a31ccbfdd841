#include "preset/fixture.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define PMUS "sys/bus/event_source/devices"

static char root[] = "/tmp/pmc-preset-XXXXXX";

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void create_root(void)
{
    static bool is_created;

    if (!is_created)
        EXPECT(mkdtemp(root) && atexit(remove_root) == 0, "cannot make a directory in /tmp");
    is_created = true;
}

void write_fake_file(const char *path, const char *text)
{
    char full_path[PATH_MAX];

    create_root();
    snprintf(full_path, sizeof full_path, "%s/%s", root, path);
    for (char *slash = full_path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full_path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(full_path, "w");
    EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", full_path);
}

void use_fake_cpu(const char *id)
{
    create_root();
    setenv("PMC_SYSROOT", root, 1);
    setenv("PMC_CPU", id, 1);
}

static void write_pmu_file(const char *pmu, const char *file, const char *text)
{
    char path[256];

    snprintf(path, sizeof path, PMUS "/%s/%s", pmu, file);
    write_fake_file(path, text);
}

void create_fake_pmu(const char *name, int type, const char *cpus)
{
    char text[16];

    snprintf(text, sizeof text, "%d\n", type);
    write_pmu_file(name, "type", text);
    write_pmu_file(name, "cpus", cpus);
}

void create_fake_arm_pmu(const char *name, int type, const char *cpus)
{
    static const char *const events[] = {
        [0x01] = "l1i_cache_refill",   [0x03] = "l1d_cache_refill",    [0x04] = "l1d_cache",
        [0x10] = "br_mis_pred",        [0x11] = "cpu_cycles",          [0x14] = "l1i_cache",
        [0x16] = "l2d_cache",          [0x17] = "l2d_cache_refill",    [0x21] = "br_retired",
        [0x34] = "dtlb_walk",          [0x35] = "itlb_walk",           [0x36] = "ll_cache_rd",
        [0x37] = "ll_cache_miss_rd",   [0x3a] = "op_retired",          [0x3b] = "op_spec",
        [0x3d] = "stall_slot_backend", [0x3e] = "stall_slot_frontend", [0x3f] = "stall_slot"};
    char file[64];
    char text[32];

    create_fake_pmu(name, type, cpus);
    write_pmu_file(name, "format/event", "config:0-15\n");
    for (int code = 0; code < COUNT_OF(events); code++) {
        if (!events[code])
            continue;
        snprintf(file, sizeof file, "events/%s", events[code]);
        snprintf(text, sizeof text, "event=%#x\n", code);
        write_pmu_file(name, file, text);
    }
}

const char *write_definitions_file(const char *text)
{
    static char path[sizeof root + sizeof "/my.pmc"];

    write_fake_file("my.pmc", text);
    snprintf(path, sizeof path, "%s/my.pmc", root);
    return path;
}
