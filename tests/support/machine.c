/* Probes for the capabilities of this machine and user, and functions that restrict them. */
#include "support.h"

#include <dirent.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr uid_t NOBODY = 65534;

static bool can_open_event(uint32_t type, uint64_t config, bool count_kernel, pid_t pid, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = type, .config = config, .disabled = 1};

    attr.exclude_kernel = attr.exclude_hv = !count_kernel;
    int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

bool have_perf(void)
{
    return can_open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, false, 0, -1);
}

bool have_kernel_mode(void)
{
    return can_open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true, 0, -1);
}

bool have_cpu_scope(void)
{
    return can_open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true, -1, sched_getcpu());
}

bool have_pmu(void)
{
    return can_open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, 0, -1);
}

bool is_in_guest(void)
{
    return getenv("PMC_GUEST") != nullptr;
}

bool is_guest_root(void)
{
    return is_in_guest() && geteuid() == 0;
}

bool have_exact_instructions(void)
{
    const char *shift = getenv("PMC_GUEST_ICOUNT");

    return shift && strcmp(shift, "0") == 0 && sysconf(_SC_NPROCESSORS_CONF) == 1;
}

void skip_unless_perf(void)
{
    if (!have_perf())
        skip("perf_event_open fails for a software event");
}

void skip_unless_kernel_mode(void)
{
    if (!have_kernel_mode())
        skip("this user may not count kernel mode");
}

void skip_unless_pmu(void)
{
    if (!have_pmu())
        skip("no PMU");
}

void skip_unless_guest_root(void)
{
    if (!is_guest_root())
        skip("needs root in a guest");
}

void drop_privileges(void)
{
    if (geteuid() != 0)
        return;
    ck_assert(setgroups(0, nullptr) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    /* setuid() clears the dumpable flag, which makes /proc/self inaccessible to this process. */
    ck_assert(prctl(PR_SET_DUMPABLE, 1) == 0);
}

void block_syscall(long number, int error)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (uint32_t)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(code), code};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        skip("this kernel has no seccomp filters");
}

static FILE *open_sysctl(const char *name, const char *mode)
{
    char path[128];

    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    return fopen(path, mode);
}

static bool write_sysctl(const char *name, const char *value)
{
    FILE *file = open_sysctl(name, "w");

    return file && fputs(value, file) >= 0 && fclose(file) == 0;
}

void set_sysctl(const char *name, int value)
{
    char buffer[16];

    skip_unless_guest_root();
    snprintf(buffer, sizeof buffer, "%d\n", value);
    if (!write_sysctl(name, buffer))
        skip("this kernel lacks the sysctl");
}

/* The first call saves the values; later calls write them back. */
void restore_sysctls(void)
{
    static const char *const names[] = {"perf_event_paranoid", "perf_user_access",
                                        "perf_event_mlock_kb", "perf_event_max_sample_rate"};
    static char saved[COUNT_OF(names)][16];

    if (!is_guest_root())
        return;
    for (int i = 0; i < COUNT_OF(names); i++) {
        FILE *file = saved[i][0] ? nullptr : open_sysctl(names[i], "r");
        if (file) {
            if (!fgets(saved[i], sizeof saved[i], file))
                abort();
            fclose(file);
        } else if (saved[i][0]) {
            write_sysctl(names[i], saved[i]);
        }
    }
}

int count_open_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;

    EXPECT(directory, "cannot open /proc/self/fd");
    while (readdir(directory))
        count++;
    closedir(directory);
    return count - 3; /* ".", ".." and the descriptor of `directory` */
}

void pin_to_cpu(int cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        skip("sched_setaffinity fails for the requested CPU");
}
