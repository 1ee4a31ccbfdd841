/* Tests buffered sampling with page faults, whose number and addresses are known. */
#include "support/support.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OPTS(...) (&(struct pmc_sampler_opts){.size = sizeof(struct pmc_sampler_opts), __VA_ARGS__})
#define EVERY_FAULT(...) OPTS(.event = "page-faults:u", .period = 1, __VA_ARGS__)

/* Additional faults that occur when a test first runs its own code. */
enum { MAX_EXTRA_FAULTS = 99 };

struct pages {
    char *memory;
    size_t count;
};

static size_t get_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static struct pages map_pages(size_t count)
{
    return (struct pages){map_fresh_pages(count), count};
}

static void *touch_all(void *pages)
{
    touch_pages(((struct pages *)pages)->memory, ((struct pages *)pages)->count);
    return nullptr;
}

/* Returns the index in `pages` of the sample's data address, or -1. */
static long get_page_index(const struct pmc_record *record, struct pages pages)
{
    uint64_t page = (record->sample.data_address - (uintptr_t)pages.memory) / get_page_size();

    return record->type == PMC_RECORD_SAMPLE && page < pages.count ? (long)page : -1;
}

static pmc_sampler *start_sampler(const struct pmc_sampler_opts *opts)
{
    pmc_sampler *sampler;

    skip_unless_perf();
    OK(pmc_sampler_start(&sampler, opts));
    return sampler;
}

/* Returns null at the end of a batch, and for PMC_RECORD_END. */
static const struct pmc_record *next_record(pmc_sampler *sampler)
{
    const struct pmc_record *record;

    OK(pmc_sampler_next(sampler, &record));
    return record && record->type != PMC_RECORD_END ? record : nullptr;
}

static const struct pmc_sampler_info *stop_and_drain(pmc_sampler *sampler)
{
    OK(pmc_sampler_stop(sampler));
    while (next_record(sampler))
        continue;
    return pmc_sampler_describe(sampler);
}

static const struct pmc_record *next_sample_in(pmc_sampler *sampler, struct pages pages)
{
    const struct pmc_record *record;

    while ((record = next_record(sampler)) && get_page_index(record, pages) < 0)
        continue;
    return record;
}

static uint64_t get_monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void skip_unless_exact_faults(void)
{
    if (SANITIZER_ENABLED)
        skip("a sanitizer makes faults of its own");
}

TEST_IF(a_period_of_100_gives_one_sample_in_100, !SANITIZER_ENABLED)
{
    struct pages pages = map_pages(2000);

    skip_unless_exact_faults();
    drop_privileges();
    pmc_sampler *sampler = start_sampler(OPTS(.event = " Page-Faults ", .period = 100));
    touch_all(&pages);
    OK(pmc_sampler_stop(sampler));
    for (const struct pmc_record *record; (record = next_record(sampler));)
        ck_assert_uint_eq(record->sample.period, 100);

    const struct pmc_sampler_info *info = pmc_sampler_describe(sampler);
    ck_assert_uint_eq(info->samples, 20);
    EXPECT_RANGE(info->counted, 2000, 2000 + MAX_EXTRA_FAULTS);
    ck_assert_uint_eq(info->lost + info->throttled, 0);
    ck_assert_str_eq(info->modes, have_kernel_mode() ? "uk" : "u");
    pmc_sampler_destroy(sampler);
}

TEST(a_sample_has_its_address_thread_cpu_and_time)
{
    struct pages pages = map_pages(50);
    int cpu = sched_getcpu();

    pin_to_cpu(cpu);
    pmc_sampler *sampler = start_sampler(EVERY_FAULT(.flags = PMC_SAMPLE_DATA_ADDRESS));
    uint64_t time = get_monotonic_ns();
    touch_all(&pages);
    uint64_t end = get_monotonic_ns();
    OK(pmc_sampler_stop(sampler));

    for (long page = 0; page < 50; page++) {
        const struct pmc_record *record = next_sample_in(sampler, pages);

        EXPECT(record && get_page_index(record, pages) == page, "page %ld is missing", page);
        EXPECT(record->pid == getpid() && record->tid == getpid() && record->cpu == cpu,
               "wrong origin");
        EXPECT(record->time >= time && record->time <= end, "wrong time");
        EXPECT(!record->sample.in_kernel, "not user mode");
        EXPECT_RANGE(record->sample.address, (uintptr_t)touch_pages - 1,
                     (uintptr_t)touch_pages + 1024);
        time = record->time;
    }
    ck_assert_ptr_null(next_sample_in(sampler, pages));
    pmc_sampler_destroy(sampler);
}

static void *volatile return_addresses[2];

/* The calls give it a stack frame, which compilers omit in a leaf function. */
[[gnu::noinline]] static void inner_function(volatile char *memory)
{
    return_addresses[0] = __builtin_return_address(0);
    getppid();
    *memory = 1;
    getppid();
    __asm__ volatile("");
}

[[gnu::noinline]] static void outer_function(char *memory)
{
    return_addresses[1] = __builtin_return_address(0);
    inner_function(memory);
    __asm__ volatile("");
}

TEST(a_sample_has_its_callers_and_its_stack)
{
#if !defined(__x86_64__) && !defined(__aarch64__)
    skip("frames are laid out differently on this architecture");
#endif
    struct pages pages = map_pages(1);
    pmc_sampler *sampler = start_sampler(
        EVERY_FAULT(.flags = PMC_SAMPLE_DATA_ADDRESS | PMC_SAMPLE_CHAIN | PMC_SAMPLE_STACK));

    outer_function(pages.memory);
    OK(pmc_sampler_stop(sampler));
    const struct pmc_record *record = next_sample_in(sampler, pages);
    EXPECT(record, "no sample");
    const struct pmc_sample *sample = &record->sample;
    ck_assert_uint_ge(sample->depth, 3);
    ck_assert_uint_eq(sample->kernel_depth, 0);
    ck_assert_uint_eq(sample->chain[0], sample->address);
    ck_assert_uint_eq(sample->chain[1], (uintptr_t)return_addresses[0]);
    ck_assert_uint_eq(sample->chain[2], (uintptr_t)return_addresses[1]);

    /* On both architectures the return address follows the saved frame pointer. */
    uint64_t slot = sample->stack.frame_pointer + 8 - sample->stack.stack_pointer;
    ck_assert_uint_eq(sample->stack.address, sample->address);
    ck_assert_uint_le(slot + 8, sample->stack.size);
    ck_assert_mem_eq(sample->stack.bytes + slot, &sample->chain[1], 8);
    pmc_sampler_destroy(sampler);
}

TEST(a_small_ring_that_is_read_in_time_loses_nothing)
{
    struct pages pages = map_pages(2000);
    pmc_sampler *sampler =
        start_sampler(EVERY_FAULT(.flags = PMC_SAMPLE_DATA_ADDRESS, .ring_bytes = 16384));
    long sample_count = 0;

    for (size_t page = 0; page < pages.count; page += 25) {
        touch_pages(pages.memory + page * get_page_size(), 25);
        for (const struct pmc_record *record; (record = next_sample_in(sampler, pages));
             sample_count++)
            EXPECT(get_page_index(record, pages) == sample_count, "page %ld is missing",
                   sample_count);
    }
    ck_assert_int_eq(sample_count, 2000);
    ck_assert_uint_eq(stop_and_drain(sampler)->lost, 0);
    pmc_sampler_destroy(sampler);
}

/* The second round drops samples after the last stored record, so no PERF_RECORD_LOST reports them.
 */
TEST_IF(records_dropped_by_a_full_ring_are_counted_as_lost, !SANITIZER_ENABLED)
{
    struct pages rounds[] = {map_pages(2000), map_pages(2000)};

    skip_unless_exact_faults();
    pmc_sampler *sampler = start_sampler(EVERY_FAULT(.ring_bytes = 1));
    struct pollfd ring = {pmc_sampler_fd(sampler), POLLIN, 0};
    ck_assert_int_eq(poll(&ring, 1, 0), 0);
    touch_all(&rounds[0]);
    ck_assert_int_eq(poll(&ring, 1, 10000), 1);
    while (next_record(sampler))
        continue;
    touch_all(&rounds[1]);

    const struct pmc_sampler_info *info = stop_and_drain(sampler);
    ck_assert_uint_eq(info->ring_bytes, get_page_size());
    ck_assert_uint_gt(info->lost, 0);
    EXPECT_RANGE(info->samples + info->lost, 4000, 4000 + MAX_EXTRA_FAULTS);
    pmc_sampler_destroy(sampler);
}

TEST_IF(throttling_is_counted, is_guest_root())
{
    set_sysctl("perf_event_max_sample_rate", 500);
    pmc_sampler *sampler = start_sampler(nullptr);
    ck_assert_uint_eq(pmc_sampler_describe(sampler)->frequency, 500);
    pmc_sampler_destroy(sampler);

    sampler = start_sampler(OPTS(.period = 100000));
    burn_cpu_ms(40);
    uint64_t throttled = stop_and_drain(sampler)->throttled;
    set_sysctl("perf_event_max_sample_rate", 100000);
    ck_assert_uint_gt(throttled, 0);
    pmc_sampler_destroy(sampler);
}

TEST(records_of_several_cpus_come_in_order)
{
    struct pages pages = map_pages(200);
    int cpus[2], count = 0;
    cpu_set_t allowed;

    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++)
        if (CPU_ISSET((size_t)cpu, &allowed))
            cpus[count++] = cpu;
    if (count < 2)
        skip("one CPU");

    pmc_sampler *sampler =
        start_sampler(EVERY_FAULT(.scope = "process", .flags = PMC_SAMPLE_DATA_ADDRESS));
    for (size_t page = 0; page < pages.count; page += 10) {
        pin_to_cpu(cpus[page / 10 % 2]);
        touch_pages(pages.memory + page * get_page_size(), 10);
    }
    for (long page = 0; page < 200; page++) {
        const struct pmc_record *record = next_sample_in(sampler, pages);

        EXPECT(record && get_page_index(record, pages) == page, "page %ld is out of order", page);
        EXPECT(record->cpu == cpus[page / 10 % 2], "page %ld is on CPU %d", page, record->cpu);
    }
    pmc_sampler_destroy(sampler);
}

static pthread_barrier_t start_barrier;

static void *touch_after_barrier(void *pages)
{
    pthread_barrier_wait(&start_barrier);
    return touch_all(pages);
}

TEST_LOOP(a_process_scope_samples_existing_and_new_threads_and_children, 2)
{
    struct pages buffers[] = {map_pages(10), map_pages(20), map_pages(30), map_pages(40)};
    size_t sample_count[4] = {};
    pthread_t old, new;

    skip_unless_perf();
    pthread_barrier_init(&start_barrier, nullptr, 2);
    pthread_create(&old, nullptr, touch_after_barrier, &buffers[1]);
    pmc_sampler *sampler = start_sampler(
        EVERY_FAULT(.scope = _i ? "process" : "thread", .flags = PMC_SAMPLE_DATA_ADDRESS));
    touch_all(&buffers[0]);
    pthread_barrier_wait(&start_barrier);
    pthread_create(&new, nullptr, touch_all, &buffers[2]);
    pthread_join(old, nullptr);
    pthread_join(new, nullptr);
    if (fork() == 0)
        _exit(touch_all(&buffers[3]) != nullptr);
    wait(nullptr);

    OK(pmc_sampler_stop(sampler));
    for (const struct pmc_record *record; (record = next_record(sampler));)
        for (int index = 0; index < 4; index++)
            sample_count[index] += get_page_index(record, buffers[index]) >= 0;
    for (int index = 0; index < 4; index++)
        ck_assert_uint_eq(sample_count[index], _i || index == 0 ? buffers[index].count : 0);
    pmc_sampler_destroy(sampler);
}

/* Only the second thread of the scope has "+", and its inherited event must be bound to a CPU. */
TEST(a_tid_scope_may_mix_plain_and_inherited_threads)
{
    struct pages pages = map_pages(20);
    size_t sample_count = 0;
    char scope[64];

    skip_unless_perf();
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    bool is_child_first = child < getpid();
    snprintf(scope, sizeof scope, "tid:%d%s,%d%s", getpid(), is_child_first ? "+" : "", child,
             is_child_first ? "" : "+");
    pmc_sampler *sampler =
        start_sampler(EVERY_FAULT(.scope = scope, .flags = PMC_SAMPLE_DATA_ADDRESS));
    touch_all(&pages);
    OK(pmc_sampler_stop(sampler));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    while (next_sample_in(sampler, pages))
        sample_count++;
    ck_assert_uint_eq(sample_count, pages.count);
    pmc_sampler_destroy(sampler);
}

TEST(the_end_record_follows_the_exit_of_the_target)
{
    struct pages pages = map_pages(30);
    const struct pmc_record *record = nullptr;
    int start_pipe[2], sample_count = 0, exit_count = 0;
    char scope[32];

    skip_unless_perf();
    ck_assert_int_eq(pipe(start_pipe), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(read(start_pipe[0], scope, 1) != 1 || touch_all(&pages));
    snprintf(scope, sizeof scope, "pid:%d", child);
    pmc_sampler *sampler = start_sampler(
        EVERY_FAULT(.scope = scope, .flags = PMC_SAMPLE_DATA_ADDRESS | PMC_SAMPLE_TASKS));
    ck_assert_int_eq(write(start_pipe[1], "", 1), 1);

    while (!record || record->type != PMC_RECORD_END) {
        if (!record)
            ck_assert_int_eq(poll(&(struct pollfd){pmc_sampler_fd(sampler), POLLIN, 0}, 1, 30000),
                             1);
        OK(pmc_sampler_next(sampler, &record));
        sample_count += record && get_page_index(record, pages) >= 0;
        exit_count += record && record->type == PMC_RECORD_EXIT && record->tid == child;
    }
    ck_assert_int_eq(sample_count, 30);
    ck_assert_int_eq(exit_count, 1);
    pmc_sampler_destroy(sampler);
}

TEST_LOOP(old_and_new_mappings_are_reported, 2)
{
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC), old = 0, new = 0;

    if (_i && !have_cpu_scope())
        skip("no permission for CPU scopes");
    pmc_sampler *sampler = start_sampler(
        OPTS(.scope = _i ? "cpu:0" : nullptr, .frequency = 10, .flags = PMC_SAMPLE_TASKS));
    void *code = mmap(nullptr, get_page_size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd,
                      (off_t)get_page_size());
    OK(pmc_sampler_stop(sampler));

    for (const struct pmc_record *record; (record = next_record(sampler));) {
        const struct pmc_mapping *mapping = &record->mapping;

        if (record->pid != getpid() || record->type != PMC_RECORD_MAPPING ||
            !strstr(mapping->path, "check_profile"))
            continue;
        old += record->cpu < 0 && (uintptr_t)touch_all - mapping->start < mapping->size;
        new += record->cpu >= 0 && mapping->start == (uintptr_t)code &&
               mapping->offset == get_page_size();
    }
    ck_assert_int_eq(old, 1);
    ck_assert_int_eq(new, 1);
    pmc_sampler_destroy(sampler);
}

/* Reason for the condition: cycles are not known in advance. */
TEST_IF(cycles_are_sampled_at_their_period, have_pmu() && have_exact_instructions())
{
#ifdef __powerpc__
    skip("the emulated PMU raises no interrupts");
#endif
    pmc_sampler *sampler = start_sampler(OPTS(.event = "cycles", .period = 100000));
    run_loop(10000000 / LOOP_INSTRUCTIONS);
    EXPECT_RANGE(stop_and_drain(sampler)->samples, 97, 101);
    pmc_sampler_destroy(sampler);
}

/* QEMU's POWER9 raises no interrupts, and does not multiplex. */
static bool can_sample_cycles(void)
{
#ifdef __powerpc__
    return false;
#else
    return have_pmu() && is_in_guest();
#endif
}

/* Reason for the condition: the number of counters of an emulated PMU is known to be below 16. */
TEST_LOOP_IF(multiplexed_samplers_report_their_coverage, 2, can_sample_cycles())
{
    const char *scope = _i ? "process" : "thread";
    pmc_sampler *samplers[16];
    double coverage_sum = 0;

    for (int i = 0; i < COUNT_OF(samplers); i++)
        samplers[i] = start_sampler(
            OPTS(.event = "instructions", .scope = scope, .period = 1 << 30, .ring_bytes = 1));
    burn_cpu_ms(100);
    for (int i = 0; i < COUNT_OF(samplers); i++)
        coverage_sum += pmc_sampler_describe(samplers[i])->coverage;
    EXPECT_RANGE(coverage_sum, 3, 12);
    const struct pmc_sampler_info *info = stop_and_drain(samplers[0]);
    ck_assert_uint_eq(info->gaps, PMC_GAP_MULTIPLEXED);
    ck_assert_ptr_nonnull(strstr(info->gap_reason, "multiplexed"));
    for (int i = 0; i < COUNT_OF(samplers); i++)
        pmc_sampler_destroy(samplers[i]);
}

/* Each of the sets is restarted in a tight loop, which would leave its counter enabled. */
TEST_LOOP_IF(stopped_sets_yield_their_counters_to_a_sampler, 2, can_sample_cycles())
{
    const struct pmc_sampler_opts *opts =
        OPTS(.event = "instructions", .scope = "process", .period = 1 << 30);
    pmc_sampler *sampler = _i ? start_sampler(opts) : nullptr;
    pmc_set *sets[16];

    for (int i = 0; i < COUNT_OF(sets); i++) {
        OK(pmc_set_create(&sets[i], nullptr));
        OK(pmc_set_add(sets[i], "instructions"));
    }
    for (int restart = 0; restart < 8 * COUNT_OF(sets); restart++) {
        OK(pmc_set_start(sets[restart / 8]));
        OK(pmc_set_stop(sets[restart / 8], nullptr, 0));
    }
    sampler = sampler ?: start_sampler(opts);
    burn_cpu_ms(50);
    const struct pmc_sampler_info *info = stop_and_drain(sampler);
    EXPECT(info->gaps == 0 && info->coverage == 1, "%s", info->gap_reason);
    ck_assert_uint_gt(info->counted, 0);
    pmc_sampler_destroy(sampler);
    for (int i = 0; i < COUNT_OF(sets); i++)
        pmc_set_destroy(sets[i]);
}

/* Reason for the condition: a sanitizer's own prctl() takes precedence over the library's. */
TEST_IF(a_sampler_that_prctl_disabled_reports_a_gap, !SANITIZER_ENABLED)
{
    struct pages pages = map_pages(10);
    pmc_sampler *sampler = start_sampler(EVERY_FAULT(.flags = PMC_SAMPLE_DATA_ADDRESS));

    ck_assert_uint_eq(pmc_sampler_describe(sampler)->gaps, 0);
    ck_assert_str_eq(pmc_sampler_describe(sampler)->gap_reason, "");
    ck_assert_int_eq(prctl(PR_TASK_PERF_EVENTS_DISABLE), 0);
    touch_all(&pages);
    OK(pmc_sampler_stop(sampler));
    ck_assert_ptr_null(next_sample_in(sampler, pages));
    ck_assert_uint_eq(pmc_sampler_describe(sampler)->gaps, PMC_GAP_PRCTL);
    ck_assert_ptr_nonnull(strstr(pmc_sampler_describe(sampler)->gap_reason, "prctl"));
    pmc_sampler_destroy(sampler);
}

/* The program replaces the sampler's descriptors with a pipe that holds one byte, or with an epoll
 * descriptor on which that pipe is ready once. */
TEST_LOOP(descriptors_that_the_program_reused_are_left_alone, 2)
{
    struct pages pages = map_pages(10);
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT};
    int pipe_fds[2], epoll_fd = epoll_create1(0), sample_count = 0;
    const struct pmc_record *record;
    char byte;

    ck_assert_int_eq(pipe2(pipe_fds, O_NONBLOCK), 0);
    ck_assert_int_eq(write(pipe_fds[1], "x", 1), 1);
    ck_assert_int_eq(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, pipe_fds[0], &event), 0);
    int first_fd = dup(epoll_fd);
    EXPECT(first_fd >= 0, "dup() failed");
    close(first_fd);
    pmc_sampler *sampler = start_sampler(EVERY_FAULT(.flags = PMC_SAMPLE_DATA_ADDRESS));
    int last_fd = pmc_sampler_fd(sampler);
    ck_assert_int_gt(last_fd, first_fd);
    touch_all(&pages);
    for (int fd = first_fd; fd <= last_fd; fd++)
        ck_assert_int_eq(dup2(_i ? epoll_fd : pipe_fds[0], fd), fd);

    ck_assert_int_eq(pmc_sampler_fd(sampler), -1);
    ck_assert_uint_eq(pmc_sampler_describe(sampler)->gaps, PMC_GAP_CLOSED);
    while (next_sample_in(sampler, pages))
        sample_count++;
    ck_assert_int_eq(sample_count, 10);
    OK(pmc_sampler_next(sampler, &record));
    EXPECT(record && record->type == PMC_RECORD_END, "the sampler has not ended");
    OK(pmc_sampler_stop(sampler));
    pmc_sampler_destroy(sampler);

    for (int fd = first_fd; fd <= last_fd; fd++)
        ck_assert_int_eq(close(fd), 0);
    ck_assert_int_eq(epoll_wait(epoll_fd, &event, 1, 0), 1);
    ck_assert_int_eq(read(pipe_fds[0], &byte, 1), 1);
}

/* On one CPU, the kernel would swap the parent's events with a child's copies. */
TEST(every_command_is_sampled)
{
    int exec_count = 0;

    pin_to_cpu(sched_getcpu());
    pmc_sampler *sampler = start_sampler(OPTS(.event = "page-faults:u", .scope = "commands",
                                              .period = 1000, .flags = PMC_SAMPLE_TASKS));
    for (int i = 0; i < 5; i++) {
        if (fork() == 0)
            _exit(execlp("true", "true", nullptr));
        wait(nullptr);
    }
    OK(pmc_sampler_stop(sampler));
    for (const struct pmc_record *record; (record = next_record(sampler));)
        exec_count += record->type == PMC_RECORD_EXEC;
    ck_assert_int_eq(exec_count, 5);
    ck_assert_uint_eq(pmc_sampler_describe(sampler)->gaps, 0);
    pmc_sampler_destroy(sampler);
}

TEST(rings_shrink_to_the_locked_memory_limit)
{
    struct pages pages = map_pages(5);

    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){1 << 20, 1 << 20});
    drop_privileges();
    if (have_cpu_scope())
        skip("the limit may be lifted here");
    pmc_sampler *sampler = start_sampler(EVERY_FAULT(.scope = "process", .ring_bytes = 1 << 30));
    touch_all(&pages);
    ck_assert_uint_ge(stop_and_drain(sampler)->samples, 5);
    EXPECT_RANGE(pmc_sampler_describe(sampler)->ring_bytes, get_page_size(), 2 << 20);
    pmc_sampler_destroy(sampler);
}

TEST(a_forked_child_cannot_disturb_its_parent)
{
    struct pages pages = map_pages(1);
    const struct pmc_record *record;
    int descriptors = count_open_descriptors(), status;
    pmc_sampler *sampler = start_sampler(EVERY_FAULT(.flags = PMC_SAMPLE_DATA_ADDRESS));

    if (fork() == 0) {
        bool is_rejected = pmc_sampler_stop(sampler) == PMC_EFORKED &&
                           pmc_sampler_next(sampler, &record) == PMC_EFORKED;
        pmc_sampler_destroy(sampler);
        _exit(!is_rejected);
    }
    wait(&status);
    ck_assert_int_eq(status, 0);
    touch_all(&pages);
    ck_assert_ptr_nonnull(next_sample_in(sampler, pages));
    pmc_sampler_destroy(sampler);
    ck_assert_int_eq(count_open_descriptors(), descriptors);
}

static const struct {
    struct pmc_sampler_opts opts;
    int code;
    const char *message;
} invalid_options[] = {
    {{.period = 1, .frequency = 1}, PMC_EINVAL, "not both"},
    {{.flags = 1 << 20}, PMC_EINVAL, "flags"},
    {{.frequency = 1000000000}, PMC_ELIMIT, "perf_event_max_sample_rate"},
    {{.period = UINT64_MAX}, PMC_ELIMIT, "2^63"},
    {{.period = 100}, PMC_ELIMIT, "nanoseconds"},
    {{.ring_bytes = SIZE_MAX}, PMC_ELIMIT, "1 GiB"},
    {{.stack_bytes = 65536}, PMC_ELIMIT, "63 KiB"},
    {{.event = "page-fault"}, PMC_ENAME, "page-faults"},
    {{.event = "page-faults,task-clock"}, PMC_EINVAL, "one event"},
    {{.scope = "pid:4194304"}, PMC_ETARGET, "4194304"},
};

TEST_LOOP(invalid_options_are_rejected_with_a_message, COUNT_OF(invalid_options))
{
    struct pmc_sampler_opts opts = invalid_options[_i].opts;
    pmc_sampler *sampler;

    opts.size = sizeof opts;
    EXPECT_CODE(pmc_sampler_start(&sampler, &opts), invalid_options[_i].code);
    EXPECT_ERROR_CONTAINS(invalid_options[_i].message);
    ck_assert_ptr_null(sampler);
}

TEST(null_arguments_are_rejected)
{
    const struct pmc_record *record;
    pmc_sampler *sampler;

    EXPECT_CODE(pmc_sampler_start(nullptr, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_sampler_start(&sampler, &(struct pmc_sampler_opts){.size = 1}), PMC_EINVAL);
    EXPECT_CODE(pmc_sampler_stop(nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_sampler_next(nullptr, &record), PMC_EINVAL);
    ck_assert_ptr_null(pmc_sampler_describe(nullptr));
    ck_assert_int_eq(pmc_sampler_fd(nullptr), -1);
    pmc_sampler_destroy(nullptr);
}

TEST(a_failed_system_call_leaks_no_descriptor)
{
    int descriptors = count_open_descriptors();
    pmc_sampler *sampler;

    block_syscall(SYS_perf_event_open, EPERM);
    EXPECT_CODE(pmc_sampler_start(&sampler, OPTS(.scope = "process")), PMC_EPERM);
    ck_assert_int_eq(count_open_descriptors(), descriptors);
}
