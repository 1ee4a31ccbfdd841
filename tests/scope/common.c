#include "common.h"

#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char root[] = "/tmp/pmc-scope-XXXXXX";

void run_work_unit(void)
{
    char *memory = map_fresh_pages(PAGES);

    touch_pages(memory, PAGES);
    madvise(memory, PAGES * (size_t)getpagesize(), MADV_DONTNEED);
}

const char *format_string(const char *format, ...)
{
    static char text[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

int try_create_set(pmc_set **set, const char *scope, unsigned flags)
{
    return pmc_set_create(
        set, &(struct pmc_set_opts){sizeof(struct pmc_set_opts), scope, nullptr, flags});
}

pmc_set *create_set(const char *scope, unsigned flags, const char *events)
{
    pmc_set *set;

    OK(try_create_set(&set, scope, flags));
    OK(pmc_set_add(set, events));
    return set;
}

pmc_set *start_set(const char *scope, unsigned flags, const char *events)
{
    pmc_set *set = create_set(scope, flags, events);

    OK(pmc_set_start(set));
    return set;
}

static void read_details(pmc_set *set, struct pmc_value *values, size_t capacity)
{
    int result = pmc_set_read_detail(set, values, capacity);

    EXPECT(result == 0 || result == PMC_ESHARED || result == PMC_ENOTCOUNTED, "%s",
           pmc_last_error());
}

struct pmc_value read_total(pmc_set *set)
{
    struct pmc_value values[8];

    read_details(set, values, COUNT_OF(values));
    return values[0];
}

pmc_breakdown *create_breakdown(pmc_set *set, enum pmc_level level)
{
    pmc_breakdown *parts;

    OK(pmc_set_breakdown(set, level, &parts));
    return parts;
}

struct pmc_value get_part_value(const pmc_breakdown *parts, const char *name, size_t event)
{
    size_t i = 0;

    while (i < pmc_breakdown_size(parts) && strcmp(pmc_breakdown_object(parts, i)->name, name) != 0)
        i++;
    EXPECT(i < pmc_breakdown_size(parts), "no part is named %s", name);
    return pmc_breakdown_values(parts, i)[event];
}

void expect_parts_add_up(pmc_set *set, enum pmc_level level)
{
    pmc_breakdown *parts = create_breakdown(set, level);
    struct pmc_value totals[8];

    read_details(set, totals, COUNT_OF(totals));
    for (size_t event = 0; event < pmc_set_size(set); event++) {
        uint64_t sum = 0;
        bool is_counted = false;
        for (size_t i = 0; i < pmc_breakdown_size(parts); i++) {
            const struct pmc_value *value = &pmc_breakdown_values(parts, i)[event];
            sum += value->status == PMC_NOT_COUNTED ? 0 : value->value;
            is_counted |= value->status != PMC_NOT_COUNTED;
        }
        EXPECT(is_counted || event > 0, "the first event is in no part");
        if (is_counted)
            ck_assert_uint_eq(sum, totals[event].value);
    }
    pmc_breakdown_destroy(parts);
}

pid_t get_own_tid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;

    worker->tid = get_own_tid();
    for (;;) {
        sem_post(&worker->done);
        sem_wait(&worker->requested);
        if (!worker->job)
            return nullptr;
        worker->job();
    }
}

void worker_start(struct worker *worker)
{
    sem_init(&worker->requested, 0, 0);
    sem_init(&worker->done, 0, 0);
    EXPECT(pthread_create(&worker->thread, nullptr, run_worker, worker) == 0, "no thread");
    sem_wait(&worker->done);
}

void worker_run(struct worker *worker, void (*job)(void))
{
    worker->job = job;
    sem_post(&worker->requested);
    sem_wait(&worker->done);
}

void worker_join(struct worker *worker)
{
    worker->job = nullptr;
    sem_post(&worker->requested);
    pthread_join(worker->thread, nullptr);
}

void run_work_unit_in_thread(void)
{
    struct worker worker;

    worker_start(&worker);
    worker_run(&worker, run_work_unit);
    worker_join(&worker);
}

void run_work_unit_in_child(void)
{
    pid_t child = fork();

    if (child == 0) {
        run_work_unit();
        _exit(0);
    }
    EXPECT(waitpid(child, nullptr, 0) == child, "no child");
}

void skip_unless_cpu_scope(void)
{
    if (!have_cpu_scope())
        skip("this user may not count whole CPUs");
}

void skip_unless_first_cpus(int count)
{
    while (count--)
        pin_to_cpu(count);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{

    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void create_fake_machine(const char *synthetic)
{
    const char *sources = getenv("PMC_SRCDIR");

    if (!synthetic && !sources)
        skip("PMC_SRCDIR is not set");
    ck_assert(mkdtemp(root) && atexit(remove_root) == 0);
    setenv("PMC_SYSROOT", root, 1);
    if (synthetic)
        setenv("HWLOC_SYNTHETIC", synthetic, 1);
    else
        setenv("HWLOC_XMLFILE", format_string("%s/tests/scope/uneven.xml", sources), 1);
}

const char *get_fake_path(const char *path)
{
    static char full_path[2 * PATH_MAX];

    snprintf(full_path, sizeof full_path, "%s%s", root, path);
    return full_path;
}

void write_fake_file(const char *path, const char *text)
{
    char *full_path = strdup(get_fake_path(path));

    ck_assert(full_path);
    for (char *slash = full_path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(full_path, 0755);
    }
    /* Never truncated, because a library thread may be reading it. */
    FILE *file = fopen(full_path, access(full_path, F_OK) == 0 ? "r+" : "w");
    ck_assert(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
    free(full_path);
}

void create_fake_pmu(const char *name, const char *cpu_file, const char *cpus)
{
    write_fake_file(format_string("/sys/bus/event_source/devices/%s/type", name), "1");
    write_fake_file(format_string("/sys/bus/event_source/devices/%s/format/event", name),
                    "config:0-7");
    write_fake_file(format_string("/sys/bus/event_source/devices/%s/%s", name, cpu_file), cpus);
}
