/* Writes to descriptors, pipes and devices, within a timeout and without raising a signal. */
#include "util/compiler.h"
#include "util/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

constexpr int MAX_READER_WAIT_MS = 5000; /* for a process to open a FIFO */
constexpr int READER_POLL_MS = 10;

static int64_t get_time_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* `fd` may be blocking, so each write is no longer than what poll() guarantees to fit in a pipe. */
static int write_until(int fd, const char *data, size_t length, int64_t deadline_ms)
{
    struct stat status;
    bool may_block =
        fstat(fd, &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode));

    for (bool is_first = true; length > 0; is_first = false) {
        int64_t remaining_ms = deadline_ms - get_time_ms();
        if (may_block && remaining_ms < 0 && !is_first)
            return ETIMEDOUT;
        if (may_block && poll(&(struct pollfd){fd, POLLOUT}, 1, (int)MAX(remaining_ms, 0)) <= 0)
            continue;
        ssize_t count = write(fd, data, may_block ? MIN(length, PIPE_BUF) : length);
        if (count == 0 || (count < 0 && errno != EINTR && (errno != EAGAIN || !may_block)))
            return count ? errno : EIO;
        data += MAX(count, 0);
        length -= (size_t)MAX(count, 0);
    }
    return 0;
}

/* With SIGTTOU blocked, a write to the terminal does not stop a background job. */
int pmc__write_all(int fd, const char *data, size_t length, int timeout_ms)
{
    sigset_t signals, saved_mask, pending;

    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigaddset(&signals, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &signals, &saved_mask);
    sigpending(&pending);

    int error = write_until(fd, data, length, get_time_ms() + timeout_ms);
    int raised = error == EPIPE ? SIGPIPE : error == EFBIG ? SIGXFSZ : 0;
    if (raised && !sigismember(&pending, raised)) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        sigtimedwait(&signals, nullptr, &(struct timespec){});
    }
    pthread_sigmask(SIG_SETMASK, &saved_mask, nullptr);
    return error;
}

int pmc__find_standard_fd(const struct stat *status)
{
    struct stat stream;

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && stream.st_dev == status->st_dev &&
            stream.st_ino == status->st_ino)
            return fd;
    return -1;
}

bool pmc__is_stream(const char *path)
{
    static const char *const descriptor_paths[] = {"/dev/fd/", "/proc/self/fd/", "/dev/stdout",
                                                   "/dev/stderr"};
    struct stat status;

    for (size_t i = 0; i < ARRAY_SIZE(descriptor_paths); i++)
        if (strncmp(path, descriptor_paths[i], strlen(descriptor_paths[i])) == 0)
            return true;
    return stat(path, &status) == 0 &&
           (!S_ISREG(status.st_mode) || pmc__find_standard_fd(&status) >= 0);
}

int pmc__write_stream(const char *path, const char *data, size_t length, int timeout_ms)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return errno;
    int fd = pmc__find_standard_fd(&status);
    if (fd >= 0)
        return pmc__write_all(fd, data, length, timeout_ms);

    int64_t start_ms = get_time_ms();
    while ((fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0) {
        if (errno != ENXIO || !S_ISFIFO(status.st_mode))
            return errno;
        if (get_time_ms() - start_ms >= MIN(timeout_ms, MAX_READER_WAIT_MS))
            return EPIPE;
        poll(nullptr, 0, READER_POLL_MS);
    }
    int error = pmc__write_all(fd, data, length,
                               (int)MAX(start_ms + timeout_ms - get_time_ms(), READER_POLL_MS));
    return close(fd) != 0 && !error ? errno : error;
}
