/* Helper functions for the tests of the PAPI add-on. */
#ifndef PMC_TESTS_PAPI_HELPERS_H
#define PMC_TESTS_PAPI_HELPERS_H

#include "support/support.h"

#include <ftw.h>
#include <papi/papi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int PAGE_COUNT = 200;

/* Allows for code and stack pages that are first touched inside the measured interval. */
#define FAULT_TOLERANCE (SANITIZER_ENABLED ? 2000 : 12)
#define EXPECT_FAULTS(value, pages) EXPECT_RANGE(value, pages, (pages) + FAULT_TOLERANCE)

static inline void init_papi(void)
{
    EXPECT_CODE(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
}

static inline int get_event_code(const char *name)
{
    int code = 0;

    OK(PAPI_event_name_to_code(name, &code));
    return code;
}

/* `name` may be NULL, for an empty set that has its component. */
static inline int create_set(const char *name)
{
    int set = PAPI_NULL;

    init_papi();
    OK(PAPI_create_eventset(&set));
    OK(name ? PAPI_add_named_event(set, name) : PAPI_assign_eventset_component(set, 0));
    return set;
}

static inline int get_state(int set)
{
    int state = 0;

    OK(PAPI_state(set, &state));
    return state;
}

static inline void cause_page_faults(size_t pages)
{
    touch_pages(map_fresh_pages(pages), pages);
}

static inline void run_in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    OK(pthread_create(&thread, nullptr, function, argument));
    OK(pthread_join(thread, nullptr));
}

static inline void expect_exit(pid_t child, int expected)
{
    int status;

    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status), "the child was killed");
    EXPECT_CODE(WEXITSTATUS(status), expected);
}

[[maybe_unused]] static char temp_directory[] = "/tmp/check_papi-XXXXXX";

static inline const char *enter_temp_directory(void)
{
    ck_assert_ptr_nonnull(mkdtemp(temp_directory));
    OK(chdir(temp_directory));
    return temp_directory;
}

static inline int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static inline void remove_temp_directory(void)
{
    OK(nftw(temp_directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

/* Also creates the directories of `path`. */
static inline void write_file(const char *path, const char *contents)
{
    char parent[PATH_MAX];

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, ACCESSPERMS);
    }
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(contents, file);
    OK(fclose(file));
}

/* Returns the output of PAPI_perror("here"). */
static inline const char *capture_perror(void)
{
    static char text[2048];
    int saved_stderr = dup(STDERR_FILENO);
    int pipe_fds[2];

    if (saved_stderr < 0)
        return "dup failed";
    OK(pipe(pipe_fds));
    dup2(pipe_fds[1], STDERR_FILENO);
    PAPI_perror("here");
    dup2(saved_stderr, STDERR_FILENO);
    ssize_t length = read(pipe_fds[0], text, sizeof text - 1);
    text[length > 0 ? length : 0] = '\0';
    close(saved_stderr);
    close(pipe_fds[0]);
    close(pipe_fds[1]);
    return text;
}

#define EXPECT_CONTAINS(text, substring) \
    EXPECT(strstr(text, substring), "\"%s\" lacks \"%s\"", text, substring)

#endif
