/* Which processes may use the device, and which tasks it counts. */
#include "fixture.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>

enum { FAULT_COUNT = 2000, MAX_STARTUP_FAULTS = 500 };

static int device;

static void count_own_faults(void)
{
    device = open_device();
    EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, 0, 0));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
}

static void count_commands(void)
{
    device = open_device();
    EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, PMCAPI_INHERIT | PMCAPI_FROM_EXEC, 0));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
}

static void expect_all_calls_rejected(void)
{
    struct pmcapi_sample sample = {7, 7, 7, 7};
    struct pmcapi_trial trial = {};

    EXPECT_ERRNO(ioctl(device, PMCAPI_READ, &sample), EPERM);
    EXPECT(sample.count == 7 && sample.enabled == 7, "a rejected read modified its buffer");
    EXPECT_ERRNO(ioctl(device, PMCAPI_ENABLE, 0), EPERM);
    EXPECT_ERRNO(ioctl(device, PMCAPI_KEEP, 0), EPERM);
    EXPECT_ERRNO(ioctl(device, PMCAPI_TRIAL, &trial), EPERM);
    EXPECT_ERRNO(add_counter(device, page_faults, 0, -1, 0, 1), EPERM);
}

static void expect_still_counting(void)
{
    uint64_t before = read_counter(device).count;

    cause_page_faults(FAULT_COUNT);
    EXPECT_RANGE(read_counter(device).count - before, FAULT_COUNT, FAULT_COUNT + 20);
}

TEST(the_device_is_initially_root_only_with_no_grants)
{
    struct pmcapi_info info;
    struct stat status;

    install_module("");
    EXPECT_SUCCESS(unload_module("pmcapi"));
    EXPECT_SUCCESS(load_module("pmcapi", ""));
    EXPECT_SUCCESS(stat(PMCAPI_DEVICE, &status));
    ck_assert(status.st_uid == 0 && (status.st_mode & 0777) == 0600);
    EXPECT_SUCCESS(ioctl(open_device(), PMCAPI_INFO, &info));
    ck_assert(info.interface == PMCAPI_INTERFACE && info.granted == 0);
    switch_user(MEMBER_UID);
    EXPECT_ERRNO(open(PMCAPI_DEVICE, O_RDWR), EACCES);
}

TEST(only_threads_of_the_calling_process_can_be_targets)
{
    install_module("");
    switch_user(MEMBER_UID);
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    device = open_device();
    EXPECT_ERRNO(add_counter(device, page_faults, child, -1, 0, 0), ESRCH);
    EXPECT_ERRNO(add_counter(device, page_faults, 1, -1, PMCAPI_INHERIT, 0), ESRCH);
    EXPECT_SUCCESS(add_counter(device, page_faults, getpid(), -1, 0, 0));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
}

TEST(calls_from_a_forked_child_are_rejected)
{
    install_module("");
    switch_user(MEMBER_UID);
    count_own_faults();
    run_child(expect_all_calls_rejected);
    expect_still_counting();
}

static int sockets[2];

static void transfer_descriptor(bool sending)
{
    char byte = 0;
    struct iovec data = {&byte, 1};
    union {
        struct cmsghdr header;
        char buffer[CMSG_SPACE(sizeof device)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof device),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};

    memcpy(CMSG_DATA(&control.header), &device, sizeof device);
    EXPECT_SUCCESS(sending ? sendmsg(sockets[0], &message, 0) : recvmsg(sockets[1], &message, 0));
    memcpy(&device, CMSG_DATA(&control.header), sizeof device);
}

static void receive_as_non_member(void)
{
    char path[64];

    switch_user(NON_MEMBER_UID);
    transfer_descriptor(false);
    expect_all_calls_rejected();
    snprintf(path, sizeof path, "/proc/self/fd/%d", device);
    EXPECT_ERRNO(open(path, O_RDWR), EACCES);
}

TEST(calls_on_a_descriptor_sent_to_another_user_are_rejected)
{
    install_module("cpu_wide=1");
    EXPECT_SUCCESS(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    pid_t non_member = start_child(receive_as_non_member);
    switch_user(MEMBER_UID);
    count_own_faults();
    transfer_descriptor(true);
    wait_for_child(non_member);
    expect_still_counting();
}

TEST(calls_after_a_change_of_user_are_rejected)
{
    install_module("");
    count_own_faults();
    switch_user(NON_MEMBER_UID);
    expect_all_calls_rejected();
}

static void exec_with_open_device(void)
{
    char number[16];

    count_own_faults();
    snprintf(number, sizeof number, "%d", dup(device));
    execl(get_worker_path(), "worker", "read", number, (char *)nullptr);
}

TEST(calls_after_an_exec_are_rejected)
{
    int status;

    install_module("");
    switch_user(MEMBER_UID);
    EXPECT_SUCCESS(waitpid(start_child(exec_with_open_device), &status, 0));
    ck_assert_int_eq(WEXITSTATUS(status), EPERM);
}

TEST(commands_count_from_their_exec_and_only_while_enabled)
{
    install_module("");
    switch_user(MEMBER_UID);
    count_commands();
    cause_page_faults(FAULT_COUNT);
    ck_assert_uint_eq(read_counter(device).count, 0);
    ck_assert_int_eq(run_worker(get_worker_path(), "faults", FAULT_COUNT), 0);
    uint64_t first_count = read_counter(device).count;
    EXPECT_RANGE(first_count, FAULT_COUNT, FAULT_COUNT + MAX_STARTUP_FAULTS);

    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 0));
    run_worker(get_worker_path(), "faults", FAULT_COUNT);
    ck_assert_uint_eq(read_counter(device).count, first_count);
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    run_worker(get_worker_path(), "faults", FAULT_COUNT);
    EXPECT_RANGE(read_counter(device).count - first_count, FAULT_COUNT,
                 FAULT_COUNT + MAX_STARTUP_FAULTS);
}

enum privilege_kind { SET_USER, SET_GROUP, FILE_CAPABILITY, EXECUTE_ONLY, PRIVILEGE_KIND_COUNT };

static const char PRIVILEGED_WORKER[] = "/tmp/privileged-worker";

static void create_privileged_worker(enum privilege_kind privilege)
{
    static const mode_t modes[] = {04755, 02755, 0755, 0711};
    struct vfs_cap_data capability = {VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE,
                                      {{.permitted = 1 << CAP_NET_RAW}}};

    unlink(PRIVILEGED_WORKER);
    int source_fd = open(get_worker_path(), O_RDONLY),
        target_fd = open(PRIVILEGED_WORKER, O_WRONLY | O_CREAT, 0700);
    EXPECT(source_fd >= 0 && target_fd >= 0, "cannot copy the worker: %s", strerror(errno));
    EXPECT_SUCCESS(sendfile(target_fd, source_fd, nullptr, 1 << 30));
    EXPECT_SUCCESS(fchmod(target_fd, modes[privilege]));
    if (privilege == FILE_CAPABILITY)
        EXPECT_SUCCESS(
            fsetxattr(target_fd, "security.capability", &capability, sizeof capability, 0));
    close(source_fd);
    close(target_fd);
}

static void run_privileged_command(enum privilege_kind privilege, const char *suid_dumpable)
{
    install_module("");
    write_file("/proc/sys/fs/suid_dumpable", suid_dumpable);
    create_privileged_worker(privilege);
    switch_user(MEMBER_UID);
    count_commands();
    ck_assert_int_eq(run_worker(PRIVILEGED_WORKER,
                                privilege == SET_USER ? "faults-as-root" : "faults", FAULT_COUNT),
                     0);
}

TEST_LOOP(a_privileged_or_unreadable_command_makes_the_count_incomplete, PRIVILEGE_KIND_COUNT)
{
    run_privileged_command((enum privilege_kind)_i, "0");
    ck_assert_uint_eq(read_counter(device).count, 0);
    ck_assert_uint_eq(read_counter(device).flags, PMCAPI_SAMPLE_INCOMPLETE);
    run_worker(get_worker_path(), "faults", FAULT_COUNT);
    EXPECT_RANGE(read_counter(device).count, FAULT_COUNT, FAULT_COUNT + MAX_STARTUP_FAULTS);
    ck_assert_uint_eq(read_counter(device).flags, PMCAPI_SAMPLE_INCOMPLETE);
}

static void run_setuid_command(void)
{
    ck_assert_int_eq(run_worker(PRIVILEGED_WORKER, "faults-as-root", 1), 0);
}

static void run_setuid_command_when_continued(void)
{
    raise(SIGSTOP);
    run_setuid_command();
}

TEST_LOOP(only_a_privileged_command_in_the_scope_makes_the_value_an_estimate, 2)
{
    struct pmc_set_opts opts = {sizeof opts, _i ? "process" : "commands", "kmod", 0};
    struct pmc_value value;
    pmc_set *set;

    install_module("");
    create_privileged_worker(SET_USER);
    switch_user(MEMBER_UID);
    pid_t uncounted_child = start_child(run_setuid_command_when_continued);
    EXPECT_SUCCESS(waitpid(uncounted_child, nullptr, WUNTRACED));
    OK(pmc_set_create(&set, &opts));
    OK(pmc_set_add(set, "page-faults"));
    OK(pmc_set_start(set));
    run_worker(get_worker_path(), "faults", FAULT_COUNT);
    EXPECT_SUCCESS(kill(uncounted_child, SIGCONT));
    wait_for_child(uncounted_child);
    OK(pmc_set_read_detail(set, &value, 1));
    ck_assert_int_eq(value.status, PMC_EXACT);

    run_setuid_command();
    EXPECT_CODE(pmc_set_read_detail(set, &value, 1), PMC_ESHARED);
    ck_assert_int_eq(value.status, PMC_ESTIMATED);
    EXPECT_RANGE(value.value, FAULT_COUNT, FAULT_COUNT + MAX_STARTUP_FAULTS);
}

/* With fs.suid_dumpable=1, the kernel leaves the counters attached to the privileged task. */
TEST_LOOP(a_count_that_includes_privileged_work_is_lost, EXECUTE_ONLY)
{
    run_privileged_command((enum privilege_kind)_i, "1");
    for (int on = 0; on < 2; on++) {
        struct pmcapi_sample sample = read_counter(device);
        ck_assert(sample.flags == PMCAPI_SAMPLE_LOST && sample.enabled == 0 && sample.running == 0);
        EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, on));
    }
}

static void add_counters_up_to_limit(void)
{
    device = open_device();
    for (unsigned i = 0; i < 8; i++)
        EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, 0, i));
    EXPECT_ERRNO(add_counter(open_device(), page_faults, 0, -1, 0, 0), EDQUOT);
}

static void reach_limit_as_other_member(void)
{
    switch_user(OTHER_MEMBER_UID);
    usleep(100000);
    add_counters_up_to_limit();
}

static void expect_limit_reached(void)
{
    EXPECT_ERRNO(add_counter(open_device(), page_faults, 0, -1, 0, 0), EDQUOT);
}

TEST(the_counter_limit_is_per_user_and_freed_counters_are_uncharged)
{
    install_module("max_counters=8");
    pid_t other = start_child(reach_limit_as_other_member);
    switch_user(MEMBER_UID);
    add_counters_up_to_limit();
    run_child(expect_limit_reached);
    wait_for_child(other);
    EXPECT_SUCCESS(ioctl(device, PMCAPI_KEEP, 7));
    EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, 0, 7));
    close(device);
    add_counters_up_to_limit();
}

static void reach_limit_and_enter_user_namespace(void)
{
    switch_user(MEMBER_UID);
    add_counters_up_to_limit();
    EXPECT_SUCCESS(unshare(CLONE_NEWUSER));
    raise(SIGSTOP);
    EXPECT_SUCCESS(setuid(1));
    expect_limit_reached();
}

TEST(a_user_namespace_is_charged_to_its_creator)
{
    char path[64];

    install_module("max_counters=8");
    pid_t child = start_child(reach_limit_and_enter_user_namespace);
    EXPECT_SUCCESS(waitpid(child, nullptr, WUNTRACED));
    snprintf(path, sizeof path, "/proc/%d/uid_map", (int)child);
    write_file(path, "1 200000 1");
    EXPECT_SUCCESS(kill(child, SIGCONT));
    wait_for_child(child);
}

static void *return_immediately(void *unused)
{
    return unused;
}

static void *block_forever(void *unused)
{
    pause();
    return unused;
}

TEST(inherited_copies_are_charged_until_their_thread_exits)
{
    pthread_t thread;

    install_module("max_counters=8");
    switch_user(MEMBER_UID);
    device = open_device();
    EXPECT_SUCCESS(add_counter(device, task_clock, 0, -1, PMCAPI_INHERIT, 0));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    for (int i = 0; i < 30; i++) {
        ck_assert_int_eq(pthread_create(&thread, nullptr, return_immediately, nullptr), 0);
        pthread_join(thread, nullptr);
        usleep(2000);
    }
    ck_assert(read_counter(device).flags != PMCAPI_SAMPLE_LOST);

    for (int i = 0; i < 8; i++)
        ck_assert_int_eq(pthread_create(&thread, nullptr, block_forever, nullptr), 0);
    while (read_counter(device).flags != PMCAPI_SAMPLE_LOST)
        usleep(1000);
}
