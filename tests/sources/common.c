#include "sources/common.h"

#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static pmc_set *sets[32];
static size_t set_count;
static char fake_root[] = "/tmp/pmc-sources-XXXXXX";

static void destroy_sets(void)
{
    while (set_count > 0)
        pmc_set_destroy(sets[--set_count]);
}

pmc_set *create_set(const char *events, const char *scope)
{
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = scope}));
    if (set_count == 0)
        atexit(destroy_sets);
    EXPECT(set_count < ARRAY_SIZE(sets), "the test has too many sets");
    sets[set_count++] = set;
    OK(pmc_set_add(set, events));
    return set;
}

pmc_set *start_set(const char *events, const char *scope)
{
    pmc_set *set = create_set(events, scope);

    OK(pmc_set_start(set));
    return set;
}

uint64_t read_value(pmc_set *set, size_t index)
{
    uint64_t values[MAX_VALUES];

    OK(pmc_set_read(set, values, MAX_VALUES));
    return values[index];
}

struct pmc_value read_detail(pmc_set *set, size_t index)
{
    struct pmc_value values[MAX_VALUES];
    int result = pmc_set_read_detail(set, values, MAX_VALUES);

    if (result != PMC_ESHARED && result != PMC_ENOTCOUNTED)
        OK(result);
    return values[index];
}

int try_add(const char *events, const char *scope)
{
    pmc_set *set;

    OK(pmc_set_create(&set, &(struct pmc_set_opts){.scope = scope}));
    int result = pmc_set_add(set, events);
    pmc_set_destroy(set);
    return result;
}

static int has_name(const struct pmc_event_entry *entry, void *name)
{
    return strcmp(entry->name, name) == 0;
}

bool is_enumerated(const char *name, unsigned kinds)
{
    return pmc_event_enumerate(kinds, has_name, (void *)name) == 1;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_fake_root(void)
{
    nftw(fake_root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void create_parents(char full_path[PATH_MAX], const char *path)
{
    if (!getenv("PMC_SYSROOT")) {
        EXPECT(mkdtemp(fake_root), "mkdtemp: %m");
        setenv("PMC_SYSROOT", fake_root, 1);
        atexit(remove_fake_root);
    }
    snprintf(full_path, PATH_MAX, "%s%s", fake_root, path);
    for (char *slash = full_path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full_path, 0755);
        *slash = '/';
    }
}

void write_fake_file(const char *path, const char *format, ...)
{
    char full_path[PATH_MAX];
    va_list arguments;

    create_parents(full_path, path);
    FILE *file = fopen(full_path, "w");
    EXPECT(file, "%s: %m", full_path);
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
}

void create_fake_link(const char *path, const char *target)
{
    char full_path[PATH_MAX];

    create_parents(full_path, path);
    EXPECT(symlink(target, full_path) == 0, "%s: %m", full_path);
}

void run_on_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    OK(pthread_create(&thread, nullptr, run, argument));
    OK(pthread_join(thread, nullptr));
}

void wait_for_child(pid_t pid)
{
    int status = -1;

    EXPECT(waitpid(pid, &status, 0) == pid && status == 0, "the child's status is %#x", status);
}
