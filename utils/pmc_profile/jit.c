#include "jit.h"

#include "code.h"
#include "common/tool.h"
#include "perf_map.h"
#include "util/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* File timestamps come from a clock that can lag by one timer tick. */
constexpr uint64_t TIMESTAMP_TOLERANCE_NS = 20000000;

/* Where a process writes its map. In a container, it has its own /tmp and its own process ID. */
struct map_source {
    int directory_fd; /* AT_FDCWD for the /tmp of this process */
    int pid;
    uid_t uid;
};

struct jit_process {
    const struct task *task;
    struct map_source source;
    struct code_location **locations;
    size_t location_count, location_capacity;
};

static void free_process(void *value)
{
    struct jit_process *process = value;

    if (process->source.directory_fd >= 0)
        close(process->source.directory_fd);
    free(process->locations);
}

void jit_free(struct jit *jit)
{
    map_free(&jit->processes, free_process);
}

static struct map_source get_default_source(int pid)
{
    return (struct map_source){AT_FDCWD, pid, geteuid()};
}

/* Returns the default source if the process has exited. */
static struct map_source find_source(int pid)
{
    struct map_source source = get_default_source(pid);
    struct stat directory, own_directory;
    char path[64], line[512];

    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *status = fopen(path, "re");
    if (!status)
        return source;
    /* The last field is the innermost process ID, or the file-system user ID. */
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0)
            source.pid = (int)strtol(strrchr(line, '\t'), nullptr, 10);
        else if (strncmp(line, "Uid:\t", strlen("Uid:\t")) == 0)
            source.uid = (uid_t)strtoul(strrchr(line, '\t'), nullptr, 10);
    }
    fclose(status);

    snprintf(path, sizeof path, "/proc/%d/root/tmp", pid);
    if (stat(path, &directory) == 0 &&
        (stat("/tmp", &own_directory) != 0 || directory.st_dev != own_directory.st_dev ||
         directory.st_ino != own_directory.st_ino)) {
        int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0)
            return get_default_source(pid);
        source.directory_fd = fd;
    }
    return source;
}

void jit_add_location(struct jit *jit, const struct task *task, struct code_location *location)
{
    struct jit_process *process =
        map_find_or_add(&jit->processes, &task, sizeof(const struct task *), sizeof *process);

    if (!process->task)
        *process = (struct jit_process){task, find_source(task->pid)};
    if (process->location_count == process->location_capacity) {
        process->location_capacity = 2 * process->location_capacity + 16;
        process->locations = tool_check_alloc(reallocarray(
            process->locations, process->location_capacity, sizeof(struct code_location *)));
    }
    process->locations[process->location_count++] = location;
}

/* Any user can create files in /tmp, and they outlive the process IDs in their names. */
static const char *check_map(int fd, const struct map_source *source, const struct task *task)
{
    struct stat file;

    if (fstat(fd, &file) != 0)
        return strerror(errno);
    if (!S_ISREG(file.st_mode))
        return "it is not a regular file";
    if (file.st_uid != source->uid && file.st_uid != geteuid() && file.st_uid != 0)
        return "it belongs to another user";
    if (task->start_time &&
        code_is_file_time_before(file.st_mtim, task->start_time - TIMESTAMP_TOLERANCE_NS))
        return "it is older than the process";
    return nullptr;
}

/* Returns null if there is no valid map. */
static FILE *open_map(struct jit *jit, const struct task *task)
{
    const struct jit_process *process =
        map_find(&jit->processes, &task, sizeof(const struct task *));
    struct map_source source = process ? process->source : get_default_source(task->pid);
    char path[64];

    snprintf(path, sizeof path, "/tmp/perf-%d.map", source.pid);
    int fd = openat(source.directory_fd, source.directory_fd == AT_FDCWD ? path : basename(path),
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT)
        return nullptr;
    const char *problem = fd < 0 ? strerror(errno) : check_map(fd, &source, task);
    if (fd >= 0 && !problem)
        return tool_check_alloc(fdopen(fd, "r"));

    char *message = tool_format("%s: %s", path, problem);
    jit->rejected_map = intern_string(message);
    free(message);
    if (fd >= 0)
        close(fd);
    return nullptr;
}

struct naming {
    struct jit *jit;
    const struct module *module;
    struct code_location **locations; /* sorted by address */
    size_t count;
};

static void apply_entry(const struct perf_map_entry *entry, void *context)
{
    const struct naming *naming = context;
    const char *name = nullptr;
    size_t low = 0;

    for (size_t high = naming->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (naming->locations[middle]->address < entry->start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < naming->count && naming->locations[low]->address < entry->end; low++) {
        struct code_location *location = naming->locations[low];

        name = name ?: intern_string(entry->name);
        naming->jit->has_reused_address |=
            location->module == naming->module && location->function != name;
        location->module = naming->module;
        location->function = name;
    }
}

static void remove_named_locations(struct naming *naming)
{
    size_t count = 0;

    for (size_t i = 0; i < naming->count; i++)
        if (naming->locations[i]->module != naming->module)
            naming->locations[count++] = naming->locations[i];
    naming->count = count;
}

static int compare_addresses(const void *first, const void *second)
{
    return COMPARE((*(struct code_location *const *)first)->address,
                   (*(struct code_location *const *)second)->address);
}

/* A forked child also runs the code that its ancestors generated. */
static void name_process(struct jit *jit, struct jit_process *process, const struct module *module)
{
    struct naming naming = {jit, module, process->locations, process->location_count};

    qsort(naming.locations, naming.count, sizeof(struct code_location *), compare_addresses);
    for (const struct task *task = process->task; task && naming.count; task = task->parent) {
        FILE *file = open_map(jit, task);
        if (!file)
            continue;
        perf_map_read(file, apply_entry, &naming);
        fclose(file);
        remove_named_locations(&naming);
    }
}

void jit_name_locations(struct jit *jit, const struct module *module)
{
    void **processes = map_list_values(&jit->processes);

    for (void **process = processes; *process; process++)
        name_process(jit, *process, module);
    free(processes);
}
