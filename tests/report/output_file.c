/* The names and the replacement of output files. Each `struct output_file` acts as a process. */
#include "util/output_file.h"

#include "support/support.h"
#include "util/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr uid_t UNPRIVILEGED_UID = 65534;

static const struct run_identity single_run = {.id = "id", .rank = NO_RANK};
static char directory[] = "/tmp/pmc-output-XXXXXX";
static struct output_file files[4];

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void enter_directory(void)
{
    ck_assert(mkdtemp(directory) && chdir(directory) == 0);
    atexit(remove_directory);
}

static struct output_file *init_file(size_t index, const char *name)
{
    ck_assert_int_eq(pmc__output_file_init(&files[index], name, &single_run, OUTPUT_OWN), 0);
    return &files[index];
}

static int save_string(struct output_file *file, const char *string)
{
    return pmc__output_file_save(file, string, strlen(string), 20);
}

/* Leaves a file as a process that has ended does. */
static void create_old_file(const char *name)
{
    ck_assert_int_eq(save_string(init_file(0, name), "old"), 0);
    pmc__output_file_close(files);
}

static void expect_contents(const char *path, const char *expected)
{
    char actual[64] = "";
    int fd = open(path, O_RDONLY);

    EXPECT(fd >= 0 && read(fd, actual, sizeof actual - 1) >= 0, "cannot read %s", path);
    ck_assert_str_eq(actual, expected);
    close(fd);
}

/* It includes hidden files. */
static size_t count_entries(void)
{
    glob_t matches = {};

    glob("{*,.[!.]*}", GLOB_BRACE, nullptr, &matches);
    size_t count = matches.gl_pathc;
    globfree(&matches);
    return count;
}

static void expect_path(const char *name, struct run_identity run, unsigned flags,
                        const char *expected)
{
    ck_assert_int_eq(pmc__output_file_init(files, name, &run, flags), 0);
    ck_assert_str_eq(files->path, expected);
}

TEST(placeholders_and_ranks_select_the_path)
{
    const struct run_identity rank = {.id = "id", .job = "77", .rank = 3};
    char expected[256], long_name[PATH_MAX + 1] = "";
    struct utsname system;

    expect_path("/x/a.txt", rank, OUTPUT_OWN, "/x/a.3.txt");
    expect_path("/x.y/a", rank, OUTPUT_OWN, "/x.y/a.3");
    expect_path("/x/a.txt", rank, OUTPUT_JSON, "/x/a.txt.3.json");
    expect_path("/x/a.txt", rank, OUTPUT_EXACT, "/x/a.txt");
    expect_path("/x/%j-%r%%r%q%", rank, OUTPUT_OWN, "/x/77-3%r%q%");
    expect_path("/x/%j-%r", single_run, OUTPUT_OWN, "/x/id-0");
    expect_path("/x/%r.json", rank, OUTPUT_MERGED, "/x/all.json");
    expect_path("/dev/null", rank, OUTPUT_OWN, "/dev/null");
    uname(&system);
    snprintf(expected, sizeof expected, "/x/%s.%d.json", system.nodename, (int)getpid());
    expect_path("/x/%h.%p.json", rank, OUTPUT_OWN, expected);
    expect_path("/x/%h.json", (struct run_identity){.rank = 3, .is_forked = true}, OUTPUT_OWN,
                expected);
    ck_assert_int_eq(pmc__output_file_init(files, memset(long_name, 'a', PATH_MAX), &rank, 0),
                     ENAMETOOLONG);
}

TEST(only_a_directory_with_a_placeholder_is_created)
{
    enter_directory();
    ck_assert_int_eq(pmc__output_file_check(init_file(0, "absent/a")), ENOENT);
    ck_assert_int_eq(pmc__output_file_check(init_file(0, "a")), 0);
    ck_assert_int_eq(count_entries(), 0);
    ck_assert_int_eq(save_string(init_file(0, "out/%j/a"), "new"), 0);
    expect_contents("out/id/a", "new");
}

TEST_LOOP(writers_with_equal_pids_keep_all_files, 2)
{
    static const char *const contents[ARRAY_SIZE(files)] = {"0", "1", "2", "3"};

    enter_directory();
    if (_i)
        create_old_file("run.json");
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        init_file(i, "run.json");
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        ck_assert(save_string(&files[i], "first") == 0 && save_string(&files[i], contents[i]) == 0);
        ck_assert(files[i].was_diverted == (i > 0));
        pmc__output_file_close(&files[i]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        expect_contents(files[i].path, contents[i]);
    ck_assert_int_eq(count_entries(), ARRAY_SIZE(files));
}

TEST(a_file_is_replaced_only_after_its_writer_has_ended)
{
    int pipe_fds[2];
    char byte;

    enter_directory();
    ck_assert_int_eq(pipe(pipe_fds), 0);
    pid_t writer = fork();
    if (writer == 0) {
        if (save_string(init_file(0, "run.json"), "live") == 0 && write(pipe_fds[1], "", 1) == 1) {
            closefrom(STDERR_FILENO + 1);
            pause();
        }
        _exit(EXIT_FAILURE);
    }
    close(pipe_fds[1]);
    ck_assert_int_eq(read(pipe_fds[0], &byte, 1), 1);
    ck_assert_int_eq(read(pipe_fds[0], &byte, 1), 0); /* the writer has closed its descriptors */
    ck_assert_int_eq(save_string(init_file(0, "run.json"), "second"), 0);
    expect_contents("run.json", "live");
    expect_contents(files->path, "second");
    ck_assert(kill(writer, SIGKILL) == 0 && waitpid(writer, nullptr, 0) == writer);
    ck_assert_int_eq(save_string(init_file(1, "run.json"), "third"), 0);
    expect_contents("run.json", "third");
}

TEST(links_are_followed_and_the_mode_is_kept)
{
    struct stat status;

    enter_directory();
    ck_assert(mkdir("d", 0700) == 0 && symlink("d/second", "first") == 0 &&
              symlink("target", "d/second") == 0);
    create_old_file("first");
    ck_assert_int_eq(chmod("d/target", 0640), 0);
    ck_assert(save_string(init_file(0, "first"), "a") == 0 && save_string(files, "new") == 0);
    expect_contents("d/target", "new");
    ck_assert(lstat("d/target", &status) == 0 && status.st_mode == (S_IFREG | 0640));
    ck_assert_int_eq(symlink("loop", "loop"), 0);
    ck_assert_int_eq(save_string(init_file(1, "loop"), "a"), ELOOP);
}

TEST_IF(a_link_of_another_user_in_a_sticky_directory_is_refused, geteuid() == 0)
{
    enter_directory();
    ck_assert(chmod(".", 01777) == 0 && symlink("target", "link") == 0);
    ck_assert_int_eq(lchown("link", UNPRIVILEGED_UID, (gid_t)-1), 0);
    ck_assert_int_eq(save_string(init_file(0, "link"), "a"), EACCES);
    ck_assert_int_eq(count_entries(), 1);
}

TEST(a_writable_file_in_a_read_only_directory_is_overwritten)
{
    uid_t uid = geteuid();

    enter_directory();
    create_old_file("a");
    ck_assert(chmod("a", 0666) == 0 && chmod(".", 0555) == 0 &&
              seteuid(uid ?: UNPRIVILEGED_UID) == 0);
    bool ok =
        pmc__output_file_check(init_file(0, "a")) == 0 && save_string(files, "a longer one") == 0;
    ck_assert(seteuid(uid) == 0 && ok);
    expect_contents("a", "a longer one");
    ok = seteuid(uid ?: UNPRIVILEGED_UID) == 0 && save_string(files, "short") == 0;
    ck_assert(seteuid(uid) == 0 && chmod(".", 0700) == 0 && ok);
    expect_contents("a", "short");
}

TEST(the_file_size_limit_leaves_the_old_file_and_the_process)
{
    struct rlimit limit;

    enter_directory();
    create_old_file("a");
    init_file(0, "a");
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, limit.rlim_max});
    int error = save_string(files, "too long");
    setrlimit(RLIMIT_FSIZE, &limit);
    ck_assert_int_eq(error, EFBIG);
    expect_contents("a", "old");
    ck_assert_int_eq(count_entries(), 1);
}

TEST(a_pipe_neither_blocks_nor_kills_the_process)
{
    static char data[2 << 20];
    int pipe_fds[2];

    enter_directory();
    ck_assert(mkfifo("fifo", 0600) == 0 && pipe(pipe_fds) == 0 &&
              signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    ck_assert_int_eq(save_string(init_file(0, "fifo"), "no reader"), EPIPE);
    ck_assert_int_eq(pmc__write_all(pipe_fds[1], data, sizeof data, 20), ETIMEDOUT);
    close(pipe_fds[0]);
    ck_assert_int_eq(pmc__write_all(pipe_fds[1], data, 1, 10000), EPIPE);
}

/* The program may have closed stderr, so that descriptor 2 is now a counter. */
TEST(a_descriptor_that_cannot_be_written_fails_at_once)
{
    int fd = epoll_create1(0);

    ck_assert_int_eq(pmc__write_all(fd, "a", 1, 1000), EINVAL);
    close(fd);
    ck_assert_int_eq(pmc__write_all(fd, "a", 1, 1000), EBADF);
}

TEST(only_the_own_file_is_moved_or_removed)
{
    enter_directory();
    ck_assert_int_eq(save_string(init_file(0, "a"), "own"), 0);
    pmc__output_file_move(files, init_file(1, "b"));
    expect_contents("b", "own");
    pmc__output_file_remove(&files[1]);
    ck_assert_int_eq(count_entries(), 0);
    ck_assert_int_eq(save_string(init_file(2, "c"), "own"), 0);
    create_old_file("d");
    ck_assert_int_eq(rename("d", "c"), 0);
    pmc__output_file_remove(&files[2]);
    expect_contents("c", "old");
}
