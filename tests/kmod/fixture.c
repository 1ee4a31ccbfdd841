#include "fixture.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

const struct pmcapi_event page_faults = {PERF_TYPE_SOFTWARE, PMCAPI_MODE_ALL,
                                         PERF_COUNT_SW_PAGE_FAULTS, 0};
const struct pmcapi_event task_clock = {PERF_TYPE_SOFTWARE, PMCAPI_MODE_ALL,
                                        PERF_COUNT_SW_TASK_CLOCK, 0};
const struct pmcapi_event instructions = {PERF_TYPE_HARDWARE, PMCAPI_MODE_USER,
                                          PERF_COUNT_HW_INSTRUCTIONS, 0};

static int open_formatted(int flags, const char *prefix, const char *name, const char *suffix)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s%s%s", prefix, name, suffix);
    int fd = open(path, flags | O_CLOEXEC);
    EXPECT(fd >= 0, "cannot open %s: %s", path, strerror(errno));
    return fd;
}

int load_module(const char *name, const char *parameters)
{
    int fd = open_formatted(O_RDONLY, "/modules/", name, ".ko");
    long result = syscall(SYS_finit_module, fd, parameters, 0);

    close(fd);
    return (int)result;
}

int unload_module(const char *name)
{
    return (int)syscall(SYS_delete_module, name, O_NONBLOCK);
}

static void set_other_cpus_online(const char *state)
{
    for (int cpu = 1; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        int fd = open_cpu_online_file(cpu);
        write_string(fd, state);
        close(fd);
    }
}

void offline_other_cpus(void)
{
    set_other_cpus_online("0");
}

void install_module(const char *parameters)
{
    EXPECT(is_guest_root(), "this suite must run as root in a guest; see tests/kmod/guests");
    set_other_cpus_online("1");
    write_file("/proc/sys/fs/suid_dumpable", "0");
    set_sysctl("perf_event_paranoid", 3);
    unload_module("pmcapi_example");
    unload_module("pmcapi");
    unload_module("mock_pmus");
    EXPECT_SUCCESS(load_module("pmcapi", parameters));
    EXPECT_SUCCESS(chown(PMCAPI_DEVICE, 0, DEVICE_GID));
    EXPECT_SUCCESS(chmod(PMCAPI_DEVICE, 0660));
}

uint32_t get_pmu_type(const char *name)
{
    char path[PATH_MAX];

    if (access("/sys/module/mock_pmus", F_OK) != 0)
        EXPECT_SUCCESS(load_module("mock_pmus", ""));
    snprintf(path, sizeof path, "/sys/bus/event_source/devices/%s/type", name);
    return (uint32_t)read_number(path);
}

void switch_user(uid_t user)
{
    gid_t group = DEVICE_GID;

    EXPECT_SUCCESS(setgroups(user != NON_MEMBER_UID, &group));
    EXPECT_SUCCESS(setgid(user));
    EXPECT_SUCCESS(setuid(user));
    EXPECT_SUCCESS(prctl(PR_SET_DUMPABLE, 1));
}

pid_t start_child(void (*child_main)(void))
{
    pid_t child = fork();

    EXPECT_SUCCESS(child);
    if (child == 0) {
        child_main();
        _exit(0);
    }
    return child;
}

void wait_for_child(pid_t child)
{
    int status;

    EXPECT_SUCCESS(waitpid(child, &status, 0));
    if (WIFEXITED(status) && WEXITSTATUS(status) != 0)
        _exit(WEXITSTATUS(status)); /* the child has already reported its failure */
    EXPECT(status == 0, "the child was killed by signal %d", WTERMSIG(status));
}

void run_child(void (*child_main)(void))
{
    wait_for_child(start_child(child_main));
}

void write_string(int fd, const char *string)
{
    EXPECT_SUCCESS(write(fd, string, strlen(string)));
}

void write_file(const char *path, const char *string)
{
    int fd = open_formatted(O_WRONLY, path, "", "");

    write_string(fd, string);
    close(fd);
}

long read_number(const char *path)
{
    char string[32] = "";
    int fd = open_formatted(O_RDONLY, path, "", "");

    EXPECT_SUCCESS(read(fd, string, sizeof string - 1));
    close(fd);
    return string[0] == 'Y' ? 1 : strtol(string, nullptr, 10);
}

int open_parameter(const char *name)
{
    return open_formatted(O_WRONLY, "/sys/module/pmcapi/parameters/", name, "");
}

int open_cpu_online_file(int cpu)
{
    char number[16];

    snprintf(number, sizeof number, "%d", cpu);
    return open_formatted(O_WRONLY, "/sys/devices/system/cpu/cpu", number, "/online");
}

bool have_four_cpus(void)
{
    return sysconf(_SC_NPROCESSORS_CONF) == 4;
}

/* A pinned event that gets no counter enters the error state, in which read() returns 0. */
int count_free_counters(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .pinned = 1,
                                   .exclude_kernel = 1};
    int fds[MAX_PMU_COUNTERS + 1], open_count = 0;
    uint64_t value;

    do {
        EXPECT(open_count <= MAX_PMU_COUNTERS, "the PMU has more than %d counters",
               MAX_PMU_COUNTERS);
        EXPECT_SUCCESS(fds[open_count] = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
    } while (read(fds[open_count++], &value, sizeof value) > 0);
    for (int i = 0; i < open_count; i++)
        close(fds[i]);
    ck_assert_int_gt(open_count, 2);
    return open_count - 1;
}

/* A kernel warning or a slub_debug report taints the kernel. Our modules set only two taint bits.
 */
void expect_untainted_kernel(void)
{
    enum { OUT_OF_TREE = 1 << 12, UNSIGNED = 1 << 13 };
    long taint = read_number("/proc/sys/kernel/tainted");

    EXPECT(!(taint & ~(OUT_OF_TREE | UNSIGNED)), "the kernel's taint is %ld; see dmesg", taint);
}

const char *get_worker_path(void)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/tests/kmod/worker", getenv("PMC_BUILDDIR"));
    return path;
}

int run_worker(const char *program, const char *command, int number)
{
    char string[16];
    int status;

    snprintf(string, sizeof string, "%d", number);
    pid_t child = fork();
    EXPECT_SUCCESS(child);
    if (child == 0) {
        execl(program, program, command, string, (char *)nullptr);
        _exit(127);
    }
    EXPECT_SUCCESS(waitpid(child, &status, 0));
    EXPECT(WIFEXITED(status), "the worker was killed by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status);
}

int open_device(void)
{
    return open_formatted(O_RDWR, PMCAPI_DEVICE, "", "");
}

int add_counter(int device, struct pmcapi_event event, int tid, int cpu, unsigned flags,
                unsigned slot)
{
    struct pmcapi_add request = {
        .event = event, .tid = tid, .cpu = cpu, .flags = flags, .slot = slot};

    return ioctl(device, PMCAPI_ADD, &request);
}

struct pmcapi_sample read_counter(int device)
{
    struct pmcapi_sample sample = {};

    EXPECT_SUCCESS(ioctl(device, PMCAPI_READ, &sample));
    return sample;
}

void cause_page_faults(size_t count)
{
    char *memory = map_fresh_pages(count);

    touch_pages(memory, count);
    munmap(memory, count * (size_t)sysconf(_SC_PAGESIZE));
}
