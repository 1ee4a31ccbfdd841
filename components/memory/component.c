/* Resident memory, from /proc/PID/statm. */
#include "component/plain.h"
#include "os/task_files.h"

#include <unistd.h>

enum : unsigned { STATM_RESIDENT = 1, STATM_SIZE = 128 };

struct memory_handle {
    struct task_files files;
    uint64_t page_size;
};

static int open_counter(void *handle, struct counter *counter)
{
    struct memory_handle *memory = handle;

    memory->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    return pmc__task_files_open(&memory->files, counter, "statm", false);
}

static void add_descendant(pid_t pid, void *context)
{
    char path[PROC_PATH_SIZE], statm[STATM_SIZE];
    uint64_t page_count;

    pmc__read_file(pmc__format_proc_path(path, pid, 0, "statm"), statm, sizeof statm);
    if (pmc__parse_field(statm, STATM_RESIDENT, &page_count))
        *(uint64_t *)context += page_count;
}

/* A process that has exited has no memory. Once all have, there is no value. */
static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *, struct plain_pass *pass)
{
    const struct memory_handle *memory = handle;
    uint64_t total = 0, flags = 0, page_count;

    if (counter->scope == SCOPE_COMMANDS) {
        flags = pmc__visit_descendants(0, add_descendant, &total) ? 0 : COUNT_INCOMPLETE;
    } else {
        for (size_t i = 0; i < memory->files.count; i++)
            if (pmc__cached_file_read_number(&memory->files.items[i].file, STATM_RESIDENT,
                                             &page_count))
                total += page_count;
    }
    return make_plain_count(pass, total * memory->page_size, total ? flags : COUNT_LOST);
}

static void close_counter(void *handle, bool)
{
    pmc__task_files_close(&((struct memory_handle *)handle)->files);
}

static const struct plain_ops ops = {sizeof(struct memory_handle), open_counter, read_counter,
                                     close_counter};
static const struct counter_class memory_class =
    PLAIN_CLASS(ops, .event_flags = PMC_EVENT_GAUGE | PMC_EVENT_PER_PROCESS);

static const struct plain_event events[] = {
    {"rss-bytes", "Resident memory of the process", "bytes", &memory_class, "/proc/PID/statm"},
    {},
};

static const struct plain_names names = {events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names);
DEFINE_PLAIN_COMPONENT(pmc__memory_component, ops, .name = "os", .event_source = &event_source);
