#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <link.h>
#include <sys/wait.h>

static char temp_directory[] = "/tmp/pmc-region-XXXXXX";
static pid_t temp_directory_owner_pid;
static char *child_stderr;
static json_t *report;

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_temp_directory(void)
{
    if (getpid() == temp_directory_owner_pid)
        nftw(temp_directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void enter_temp_directory(void)
{
    if (temp_directory_owner_pid)
        return;
    EXPECT(mkdtemp(temp_directory) && chdir(temp_directory) == 0, "cannot create %s",
           temp_directory);
    temp_directory_owner_pid = getpid();
    atexit(remove_temp_directory);
    unsetenv("PMC_EVENTS");
    unsetenv("PMC_OUTPUT");
    unsetenv("PMC_INTERVAL");
}

/* A forked child faults on its first access to each page of the test's code and strings. Which
 * accesses those are depends on the load address, so this touches every page in advance. */
static int prefault_program(struct dl_phdr_info *program, size_t, void *)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);

    for (size_t i = 0; !SANITIZER_ENABLED && i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        uintptr_t start = program->dlpi_addr + segment->p_vaddr, end = start + segment->p_filesz;
        for (uintptr_t position = start / page_size * page_size;
             segment->p_type == PT_LOAD && position < end; position += page_size)
            (void)*(const volatile char *)position;
    }
    return 1;
}

int run_in_child_with_output(const char *output, const char *events, child_main_fn *child_main)
{
    int pipe_fds[2], status;
    size_t capacity = 0;

    enter_temp_directory();
    EXPECT(pipe(pipe_fds) == 0, "pipe failed");
    pid_t child = fork();
    if (child == 0) {
        dup2(pipe_fds[1], STDERR_FILENO);
        close(pipe_fds[0]);
        close(pipe_fds[1]);
        OK(pmc_region_configure(&(struct pmc_region_opts){
            .size = sizeof(struct pmc_region_opts), .events = events, .output = output}));
        dl_iterate_phdr(prefault_program, nullptr);
        child_main();
        exit(EXIT_SUCCESS);
    }
    close(pipe_fds[1]);
    FILE *stream = fdopen(pipe_fds[0], "r");
    EXPECT(stream, "fdopen failed");
    free(child_stderr);
    child_stderr = nullptr;
    if (getdelim(&child_stderr, &capacity, '\0', stream) < 0 && child_stderr)
        *child_stderr = '\0';
    fclose(stream);
    waitpid(child, &status, 0);
    /* Check reports the last failure message, which must be the child's. */
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
        fprintf(stderr, "%.4000s", get_child_stderr());
        _exit(EXIT_FAILURE);
    }
    return status;
}

void run_in_child(const char *events, child_main_fn *child_main)
{
    int status = run_in_child_with_output("run.json", events, child_main);

    EXPECT(status == 0, "the child was killed by signal %d: %.1000s", WTERMSIG(status),
           get_child_stderr());
    load_report("run.json");
}

const char *get_child_stderr(void)
{
    return child_stderr ? child_stderr : "";
}

int count_in_stderr(const char *substring)
{
    int count = 0;

    for (const char *position = get_child_stderr(); (position = strstr(position, substring));
         position++)
        count++;
    return count;
}

const json_t *load_report(const char *path)
{
    json_error_t error;

    json_decref(report);
    report = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    EXPECT(report, "%s: %s; stderr: %.1000s", path, error.text, get_child_stderr());
    return report;
}

const json_t *get_report(void)
{
    return report;
}

const json_t *get_report_process(void)
{
    return json_array_get(json_object_get(report, "processes"), 0);
}

static bool has_path(const json_t *region, const char *const *path)
{
    const json_t *names = json_object_get(region, "path");
    size_t depth = 0;

    for (; path[depth] && depth < json_array_size(names); depth++)
        if (strcmp(json_string_value(json_array_get(names, depth)), path[depth]) != 0)
            return false;
    return !path[depth] && depth == json_array_size(names);
}

const json_t *find_region(const char *const *path)
{
    const json_t *regions = json_object_get(report, "regions");

    for (size_t i = 0; i < json_array_size(regions); i++)
        if (has_path(json_array_get(regions, i), path))
            return json_array_get(regions, i);
    return nullptr;
}

const json_t *expect_region(const char *const *path)
{
    const json_t *region = find_region(path);

    EXPECT(region, "the report has no such region with the outermost name \"%s\"", path[0]);
    return region;
}

long long get_integer(const json_t *object, const char *key)
{
    EXPECT(json_is_integer(json_object_get(object, key)), "\"%s\" is not an integer", key);
    return json_integer_value(json_object_get(object, key));
}

const char *get_string(const json_t *object, const char *key)
{
    EXPECT(json_is_string(json_object_get(object, key)), "\"%s\" is not a string", key);
    return json_string_value(json_object_get(object, key));
}

size_t get_array_size(const json_t *object, const char *key)
{
    EXPECT(json_is_array(json_object_get(object, key)), "\"%s\" is not an array", key);
    return json_array_size(json_object_get(object, key));
}

long long get_count(const json_t *region, const char *event)
{
    return get_integer(json_object_get(region, "counts"), event);
}

long long get_self_count(const json_t *region, const char *event)
{
    return get_integer(json_object_get(region, "self_counts"), event);
}

const char *get_status(const json_t *region, const char *event)
{
    return get_string(json_object_get(region, "status"), event);
}

bool has_note(const char *substring)
{
    const json_t *notes = json_object_get(get_report_process(), "notes");

    for (size_t i = 0; i < json_array_size(notes); i++)
        if (strstr(get_string(json_array_get(notes, i), "text"), substring))
            return true;
    return false;
}

size_t count_files(const char *pattern, char name[256])
{
    glob_t matches;

    if (glob(pattern, 0, nullptr, &matches) != 0)
        return 0;
    size_t count = matches.gl_pathc;
    if (name)
        snprintf(name, 256, "%s", matches.gl_pathv[count - 1]);
    globfree(&matches);
    return count;
}

void skip_unless_exact_faults(void)
{
    if (SANITIZER_ENABLED)
        skip("a sanitizer causes an unknown number of additional page faults");
}

void fault_in_region(const char *region, size_t page_count)
{
    static pthread_mutex_t mapping_mutex = PTHREAD_MUTEX_INITIALIZER;

    OK(pmc_region_pause());
    pthread_mutex_lock(&mapping_mutex);
    char *memory = map_fresh_pages(page_count);
    pthread_mutex_unlock(&mapping_mutex);
    OK(pmc_region_resume());

    OK(pmc_region_begin(region));
    touch_pages(memory, page_count);
    OK(pmc_region_end(region));
}

pthread_t start_thread(void *(*thread_main)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    if (!SANITIZER_ENABLED)
        pthread_attr_setstacksize(&attributes, 256 << 10);
    EXPECT(pthread_create(&thread, &attributes, thread_main, argument) == 0,
           "pthread_create failed");
    pthread_attr_destroy(&attributes);
    return thread;
}

void run_threads(int count, void *(*thread_main)(void *))
{
    pthread_t threads[count];

    for (int i = 0; i < count; i++)
        threads[i] = start_thread(thread_main, nullptr);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], nullptr);
}
