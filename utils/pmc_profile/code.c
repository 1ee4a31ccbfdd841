#include "code.h"

#include "util/compiler.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* A program that is rebuilt during the run is a different module. */
struct module_key {
    uint64_t path, inode, modified;
};

static void close_module(void *module)
{
    symbols_close(((struct module *)module)->symbols);
}

void code_free(struct code *code)
{
    jit_free(&code->jit);
    map_free(&code->locations, nullptr);
    map_free(&code->modules, close_module);
}

static uint64_t timespec_to_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* `file` is null for a module that has no file. */
static struct module *get_module(struct code *code, const char *path, const struct stat *file)
{
    path = intern_string(path);

    struct module_key key = {(uintptr_t)path, file ? file->st_ino : 0,
                             file ? timespec_to_ns(file->st_mtim) : 0};
    struct module *module = map_find_or_add(&code->modules, &key, sizeof key, sizeof *module);
    module->path = path;
    module->name = intern_string(basename(path));
    return module;
}

/* Returns the time since a timestamp of `clock`, which is negative for one in the future. */
static int64_t get_age_ns(clockid_t clock, uint64_t time)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)(timespec_to_ns(now) - time);
}

bool code_is_file_time_before(struct timespec file_time, uint64_t time)
{
    return get_age_ns(CLOCK_REALTIME, timespec_to_ns(file_time)) >=
           get_age_ns(CLOCK_MONOTONIC, time);
}

/* A timestamp in the future comes from a file server whose clock is ahead, and is ignored. */
static bool is_after(struct timespec file_time, uint64_t time)
{
    return get_age_ns(CLOCK_REALTIME, timespec_to_ns(file_time)) >= 0 &&
           !code_is_file_time_before(file_time, time);
}

/* The path may refer to a different file by now, or in this mount namespace, which would give wrong
 * names. So the inode is compared, but overlayfs changes its high bits or its whole number. */
static bool find_file(int pid, const struct pmc_mapping *mapping, uint64_t time,
                      char path[PATH_MAX], struct stat *file)
{
    enum { BY_PATH, IN_PROCESS_ROOT, AS_EXECUTABLE, METHOD_COUNT };

    for (int method = 0; method < METHOD_COUNT; method++) {
        if (method == BY_PATH)
            snprintf(path, PATH_MAX, "%s", mapping->path);
        else if (method == IN_PROCESS_ROOT)
            snprintf(path, PATH_MAX, "/proc/%d/root%s", pid, mapping->path);
        else
            snprintf(path, PATH_MAX, "/proc/%d/exe", pid);
        if (stat(path, file) != 0 || !S_ISREG(file->st_mode) || is_after(file->st_mtim, time))
            continue;
        if ((uint32_t)file->st_ino == (uint32_t)mapping->inode ||
            (method == IN_PROCESS_ROOT && !is_after(file->st_ctim, time)))
            return true;
    }
    return false;
}

static const struct module *get_file_module(struct code *code, int pid,
                                            const struct pmc_mapping *mapping, uint64_t time)
{
    char path[PATH_MAX];
    struct stat file;
    bool found = find_file(pid, mapping, time, path, &file);
    struct module *module = get_module(code, mapping->path, found ? &file : nullptr);

    if (found && !module->symbols && !module->unreadable)
        module->symbols = symbols_open(path);
    module->unreadable = !module->symbols;
    return module;
}

/* These are the kernel's names for memory that is not the file of a program. */
static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//",        "[anon",          "[heap]",  "[stack",
                                           "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV"};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return path[0] != '/' && path[0] != '[';
}

static const struct module *get_generated_module(struct code *code, const char *name)
{
    struct module *module = get_module(code, name, nullptr);

    module->is_generated = true;
    return module;
}

const struct module *code_get_module(struct code *code, int pid, const struct pmc_mapping *mapping,
                                     uint64_t time)
{
    const char *path = mapping->path;

    /* A memfd can also be the executable of the process. */
    if (path[0] == '/' && path[1] != '/') {
        const struct module *module = get_file_module(code, pid, mapping, time);
        if (module->symbols || !is_anonymous(path))
            return module;
    }
    /* A process of another word size has a different vDSO. */
    if (strcmp(path, "[vdso]") == 0 && (mapping->start > UINT32_MAX) == (sizeof(void *) > 4)) {
        struct module *module = get_module(code, path, &(struct stat){.st_ino = 1});

        if (!module->symbols)
            module->symbols = symbols_open_vdso();
        return module;
    }
    return is_anonymous(path) ? get_generated_module(code, "[anonymous]")
                              : get_module(code, path, nullptr);
}

const char *code_format_offset(const struct module *module, uint64_t address)
{
    char name[NAME_MAX + 32];

    snprintf(name, sizeof name, "%s+0x%" PRIx64, module->name, address);
    return intern_string(name);
}

static void resolve_location(struct code_location *location, const struct module *module,
                             uint64_t offset)
{
    location->module = module;
    location->address = location->function_start = offset;
    if (module->symbols) {
        location->address = symbols_offset_to_address(module->symbols, offset);
        location->function = intern_string(
            symbols_find_function(module->symbols, location->address, &location->function_start));
    } else if (!module->unreadable) {
        location->function = module->name;
    }
    location->has_name = location->function;
    if (!location->has_name)
        location->function = code_format_offset(module, location->function_start);
}

struct code_location *code_get_location(struct code *code, const struct module *module,
                                        uint64_t offset)
{
    /* All code of a module that has no file, such as [vsyscall], shares one location. */
    uint64_t key[] = {(uintptr_t)module, module->symbols || module->unreadable ? offset : 0};
    struct code_location *location =
        map_find_or_add(&code->locations, key, sizeof key, sizeof *location);

    if (!location->module)
        resolve_location(location, module, key[1]);
    return location;
}

struct code_location *code_get_generated_location(struct code *code, const struct module *module,
                                                  const struct task *process, uint64_t address)
{
    uint64_t key[] = {(uintptr_t)process, address};
    struct code_location *location =
        map_find_or_add(&code->locations, key, sizeof key, sizeof *location);

    if (!location->module) {
        *location = (struct code_location){module, address, module->name, .has_name = true};
        jit_add_location(&code->jit, process, location);
    }
    return location;
}

void code_name_generated_locations(struct code *code)
{
    jit_name_locations(&code->jit, get_generated_module(code, "[jit]"));
}

struct code_location *code_get_kernel_location(struct code *code, uint64_t address)
{
    if (!code->kernel) {
        struct module *kernel = get_module(code, "[kernel]", nullptr);

        kernel->symbols = symbols_open_kernel();
        code->kernel = kernel;
    }
    return code_get_location(code, code->kernel, address);
}

struct code_location *code_get_unknown_location(struct code *code)
{
    return code_get_location(code, get_module(code, "[unknown]", nullptr), 0);
}

const char *code_find_line(struct code_location *location, unsigned *line)
{
    if (!location->has_line && location->module->symbols)
        location->file = intern_string(
            symbols_find_line(location->module->symbols, location->address, &location->line));
    location->has_line = true;
    *line = location->line;
    return location->file;
}

const struct frame_rule *code_get_frame_rule(struct code_location *location)
{
    if (!location->has_rule && location->module->symbols)
        location->rule = symbols_get_frame_rule(location->module->symbols, location->address);
    location->has_rule = true;
    return &location->rule;
}
