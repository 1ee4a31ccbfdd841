/* Bytes of I/O, and perf's times. */
#include "sources/common.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The sanitizers read and write files of their own. */
TEST_FILE_IF(access("/proc/self/io", R_OK) == 0 && !SANITIZER_ENABLED);

enum { READ_BYTES = 4000, WRITTEN_BYTES = 300 };

static void *transfer_bytes(void *)
{
    char buffer[READ_BYTES];
    int fd = open("/dev/zero", O_RDWR);

    EXPECT_EQUAL(read(fd, buffer, READ_BYTES), READ_BYTES);
    EXPECT_EQUAL(write(fd, buffer, WRITTEN_BYTES), WRITTEN_BYTES);
    close(fd);
    return nullptr;
}

static void expect_transfers(pmc_set *set, uint64_t count)
{
    EXPECT_EQUAL(read_value(set, 0), count * READ_BYTES);
    EXPECT_EQUAL(read_value(set, 1), count * WRITTEN_BYTES);
}

TEST(io_counts_the_thread_or_the_process)
{
    pmc_set *thread = start_set("io-read-bytes,io-write-bytes", nullptr);
    pmc_set *process = start_set("io-read-bytes,io-write-bytes", "process");

    for (uint64_t round = 1; round <= 3; round++) {
        transfer_bytes(nullptr);
        run_on_thread(transfer_bytes, nullptr);
        expect_transfers(thread, round);
        expect_transfers(process, 2 * round);
    }
}

TEST_LOOP(io_leaves_out_the_reads_of_the_library, 2)
{
    pmc_set *set = start_set("io-read-bytes,io-write-bytes,task-clock,page-faults,rss-bytes",
                             _i ? "process" : "thread");
    pmc_set *other = start_set("task-clock,page-faults,net::lo:rx-bytes", "process");

    for (int i = 0; i < 50; i++)
        read_value(other, 0);
    try_add("energy-pkg", "system"); /* loads the topology */
    try_add("NO_SUCH:EVENT", nullptr);
    expect_transfers(set, 0);
}

static void *count_and_exit(void *set)
{
    OK(pmc_set_start(set));
    return transfer_bytes(nullptr);
}

TEST(io_of_an_exited_thread_stays_exact)
{
    pmc_set *set = create_set("io-read-bytes,io-write-bytes", nullptr);

    run_on_thread(count_and_exit, set);
    transfer_bytes(nullptr);
    expect_transfers(set, 1);
}

TEST(io_survives_the_closing_of_its_descriptors)
{
    int first_fd = dup(0);

    close(first_fd);
    pmc_set *set = start_set("io-read-bytes,io-write-bytes", nullptr);
    EXPECT(close(first_fd) == 0, "the set has not opened descriptor %d", first_fd);
    close(first_fd + 1);
    transfer_bytes(nullptr);
    expect_transfers(set, 1);
}

TEST(io_of_commands_leaves_out_the_launcher)
{
    pmc_set *set = start_set("io-read-bytes,io-write-bytes", "commands");
    pid_t child = fork();

    if (child == 0)
        _exit(transfer_bytes(nullptr) != nullptr);
    transfer_bytes(nullptr);
    wait_for_child(child);
    expect_transfers(set, 1);
}

TEST(io_of_another_process_is_a_lower_bound_after_its_exit)
{
    char scope[32];
    pid_t child = fork();

    if (child == 0) {
        raise(SIGSTOP);
        transfer_bytes(nullptr);
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(child, nullptr, WUNTRACED);
    snprintf(scope, sizeof scope, "pid:%d", (int)child);
    pmc_set *set = start_set("io-read-bytes,io-write-bytes", scope);
    kill(child, SIGCONT);
    waitpid(child, nullptr, WUNTRACED);
    expect_transfers(set, 1);
    kill(child, SIGCONT);
    wait_for_child(child);
    EXPECT_EQUAL(read_detail(set, 0).status, PMC_ESTIMATED);
    EXPECT_EQUAL(read_detail(set, 0).value, READ_BYTES);
    EXPECT_CODE(try_add("io-read-bytes", "cpu:0"), PMC_EUNAVAIL);
}

TEST_LOOP(the_times_of_perf_agree_with_the_clocks, 2)
{
    uint64_t start_ns = pmc_wall_ns(), start_cpu_ns = pmc_thread_cpu_ns(), values[3];
    pmc_set *set = start_set("duration_time,user_time,system_time", _i ? "process" : "thread");

    burn_cpu_ms(30);
    usleep(20000);
    OK(pmc_set_stop(set, values, 3));
    EXPECT_RANGE(values[0], 49e6, (double)(pmc_wall_ns() - start_ns) * 1.01);
    /* The kernel brings a running thread's times up to date only at a tick. */
    EXPECT_RANGE(values[1] + values[2], 20e6, (double)(pmc_thread_cpu_ns() - start_cpu_ns) + 10e6);
    ck_assert_str_eq(pmc_set_event(set, 1)->label, "user_time");
    ck_assert_int_eq(try_add("duration_time", "system"), 0);
}
