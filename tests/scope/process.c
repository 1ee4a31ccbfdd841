/* Scopes of threads and processes. */
#include "common.h"

#include "scope/scope.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static uint64_t get_exact_total(pmc_set *set)
{
    struct pmc_value total = read_total(set);

    EXPECT(total.status == PMC_EXACT, "the total is %s", pmc_status_name(total.status));
    return total.value;
}

static uint64_t get_thread_value(const pmc_breakdown *parts, pid_t tid)
{
    return get_part_value(parts, format_string("tid:%d", tid), 0).value;
}

static void set_thread_name(void)
{
    prctl(PR_SET_NAME, "existing");
}

TEST_LOOP(process_counts_old_new_and_exited_threads_and_children_once, 2)
{
    struct worker old;
    struct worker exiting;

    skip_unless_perf();
    worker_start(&old);
    worker_start(&exiting);
    worker_run(&old, set_thread_name);
    worker_run(&old, run_work_unit); /* before the start */

    pmc_set *set = start_set("process", _i ? PMC_BY_CPU : 0, "page-faults,task-clock");
    run_work_unit();
    worker_run(&old, run_work_unit);
    worker_run(&old, run_work_unit_in_thread);
    worker_run(&exiting, run_work_unit);
    worker_join(&exiting);
    run_work_unit_in_child();
    OK(pmc_set_stop(set, nullptr, 0));
    worker_run(&old, run_work_unit); /* after the stop */
    EXPECT_WORK_UNITS(get_exact_total(set), 5);

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_THREAD);
    EXPECT_WORK_UNITS(get_thread_value(parts, get_own_tid()), 2);
    EXPECT_WORK_UNITS(get_thread_value(parts, old.tid), 2);
    EXPECT_WORK_UNITS(get_thread_value(parts, exiting.tid), 1);
    expect_parts_add_up(set, PMC_LEVEL_THREAD);
    pmc_set_destroy(set);

    for (size_t i = 0; i < pmc_breakdown_size(parts); i++) {
        const struct pmc_object *thread = pmc_breakdown_object(parts, i);
        ck_assert(thread->flags & PMC_OBJECT_DESCENDANTS && thread->os_id == getpid());
        ck_assert((thread->id == old.tid) == (strcmp(thread->command, "existing") == 0));
    }
    pmc_breakdown_destroy(parts);
    worker_join(&old);
}

TEST(threads_created_between_adds_or_before_the_start_count_every_event)
{
    struct worker between;
    struct worker after;
    uint64_t values[2];

    skip_unless_perf();
    pmc_set *set = create_set("process", 0, "page-faults");
    worker_start(&between);
    OK(pmc_set_add(set, "minor-faults"));
    worker_start(&after);
    for (int round = 0; round < 2; round++) {
        OK(pmc_set_start(set));
        worker_run(&between, run_work_unit);
        worker_run(&after, run_work_unit);
        OK(pmc_set_stop(set, values, 2));
        EXPECT_WORK_UNITS(values[0], 2);
        EXPECT_WORK_UNITS(values[1], 2);
    }
    worker_join(&between);
    worker_join(&after);
    pmc_set_destroy(set);
}

enum { WORKER_COUNT = 12 };
static struct worker workers[WORKER_COUNT];

static void *start_workers(void *unused)
{
    for (int i = 0; i < WORKER_COUNT; i++) {
        worker_start(&workers[i]);
        usleep(50);
    }
    return unused;
}

TEST_LOOP(threads_created_during_the_attach_count_once, 3)
{
    pthread_t starter;

    skip_unless_perf();
    pthread_create(&starter, nullptr, start_workers, nullptr);
    usleep(300 * (unsigned)_i);
    pmc_set *set = start_set("process", 0, "page-faults,minor-faults,task-clock");
    pthread_join(starter, nullptr);

    OK(pmc_set_reset(set));
    for (int i = 0; i < WORKER_COUNT; i++)
        worker_run(&workers[i], run_work_unit);
    EXPECT_WORK_UNITS(get_exact_total(set), WORKER_COUNT);
    for (int i = 0; i < WORKER_COUNT; i++)
        worker_join(&workers[i]);
    pmc_set_destroy(set);
}

enum { SPINNER_COUNT = 3 };
static pthread_t spinners[SPINNER_COUNT];
static bool spinners_must_exit;
static sem_t spinner_started;

static void *spin_until_told_to_exit(void *)
{
    sem_post(&spinner_started);
    while (!__atomic_load_n(&spinners_must_exit, __ATOMIC_RELAXED))
        continue;
    return nullptr;
}

static double read_clock_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Stores the CPU time of each spinner, and then the wall time. */
static int read_spinner_times(void *context)
{
    double *times_ms = context;
    clockid_t clock;

    for (int i = 0; i < SPINNER_COUNT; i++) {
        pthread_getcpuclockid(spinners[i], &clock);
        times_ms[i] = read_clock_ms(clock);
    }
    times_ms[SPINNER_COUNT] = read_clock_ms(CLOCK_MONOTONIC);
    return 0;
}

/* A preempted thread may be in the middle of creating a thread that /proc does not list yet. */
TEST(an_attach_waits_until_every_preempted_thread_has_run)
{
    const struct attach_callbacks callbacks = {.open = read_spinner_times};
    double at_open[SPINNER_COUNT + 1], at_return[SPINNER_COUNT + 1];
    struct scope scope;

    pin_to_cpu(sched_getcpu());
    sem_init(&spinner_started, 0, 0);
    for (int i = 0; i < SPINNER_COUNT; i++) {
        ck_assert_int_eq(pthread_create(&spinners[i], nullptr, spin_until_told_to_exit, nullptr),
                         0);
        sem_wait(&spinner_started);
    }
    OK(pmc__scope_parse(&scope, "process", false));
    OK(pmc__scope_attach(&scope, &callbacks, at_open));
    read_spinner_times(at_return);
    __atomic_store_n(&spinners_must_exit, true, __ATOMIC_RELAXED);

    bool timed_out = at_return[SPINNER_COUNT] - at_open[SPINNER_COUNT] > 250;
    for (int i = 0; i < SPINNER_COUNT; i++) {
        EXPECT(timed_out || at_return[i] - at_open[i] >= 0.2, "thread %d ran for %g ms", i,
               at_return[i] - at_open[i]);
        pthread_join(spinners[i], nullptr);
    }
    pmc__scope_free(&scope);
}

/* A child that is forked between the opening of two counters of a group inherits only the first. */
TEST_LOOP(a_process_that_keeps_forking_can_be_attached, 2)
{
    uint64_t values[4];

    skip_unless_perf();
    pid_t forker = fork();
    if (forker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, SIG_IGN);
        for (;; usleep(200))
            if (fork() == 0)
                _exit(usleep(20000));
    }
    for (int round = 0; round < (is_in_guest() || SANITIZER_ENABLED ? 5 : 150); round++) {
        pmc_set *set =
            start_set(_i ? format_string("tid:%d+", forker) : format_string("pid:%d", forker), 0,
                      "page-faults,minor-faults,major-faults,task-clock");
        OK(pmc_set_stop(set, values, 4));
        pmc_set_destroy(set);
    }
    kill(forker, SIGKILL);
    waitpid(forker, nullptr, 0);
}

/* A child process that, on request, runs one work unit in its second thread and one in a new
 * thread. */
struct child_process {
    pid_t pid;
    int request_pipe;
};

static int request_fd;

static void *work_on_request(void *)
{
    char byte;

    if (read(request_fd, &byte, 1) == 1) {
        run_work_unit();
        run_work_unit_in_thread();
    }
    _exit(0);
}

static struct child_process start_child(bool first_thread_exits)
{
    int request_pipe[2];
    int ready[2];
    char byte;

    ck_assert(pipe(request_pipe) == 0 && pipe(ready) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        pthread_t thread;
        request_fd = request_pipe[0];
        close(request_pipe[1]);
        pthread_create(&thread, nullptr, work_on_request, nullptr);
        close(ready[1]);
        if (first_thread_exits)
            syscall(SYS_exit, 0);
        pause();
    }
    close(ready[1]);
    ck_assert(read(ready[0], &byte, 1) == 0);
    return (struct child_process){pid, request_pipe[1]};
}

static void run_child_to_exit(struct child_process child)
{
    ck_assert(write(child.request_pipe, "", 1) == 1 && waitpid(child.pid, nullptr, 0) == child.pid);
}

TEST_LOOP(other_processes_keep_their_counts_when_they_exit, 2)
{
    skip_unless_perf();
    struct child_process first = start_child(false);
    struct child_process second = start_child(_i == 1);
    usleep(10000);
    pmc_set *set = start_set(format_string("pid:%d,%d,pid:%d", first.pid, second.pid, first.pid), 0,
                             "page-faults");

    run_work_unit();
    run_child_to_exit(first);
    EXPECT_WORK_UNITS(get_exact_total(set), 2);
    run_child_to_exit(second);
    OK(pmc_set_stop(set, nullptr, 0));
    EXPECT_WORK_UNITS(get_exact_total(set), 4);
    expect_parts_add_up(set, PMC_LEVEL_THREAD);
    pmc_set_destroy(set);
}

TEST(a_process_that_has_exited_is_an_error)
{
    pmc_set *set;

    skip_unless_perf();
    struct child_process child = start_child(false);
    OK(try_create_set(&set, format_string("pid:%d", child.pid), 0));
    run_child_to_exit(child);
    EXPECT_CODE(pmc_set_add(set, "page-faults"), PMC_ETARGET);
    EXPECT_ERROR_CONTAINS("has exited");
    pmc_set_destroy(set);
}

TEST_LOOP(tid_counts_what_a_thread_starts_only_with_a_plus, 2)
{
    struct worker worker;

    skip_unless_perf();
    worker_start(&worker);
    pmc_set *set =
        start_set(format_string("tid:%d%s", worker.tid, _i ? "+" : ""), 0, "page-faults");
    run_work_unit();
    worker_run(&worker, run_work_unit);
    worker_run(&worker, run_work_unit_in_thread);
    worker_join(&worker);
    EXPECT_WORK_UNITS(get_exact_total(set), 1 + _i);

    pmc_breakdown *parts = create_breakdown(set, PMC_LEVEL_THREAD);
    ck_assert_uint_eq(pmc_breakdown_size(parts), 1);
    ck_assert_uint_eq(pmc_breakdown_object(parts, 0)->flags, _i ? PMC_OBJECT_DESCENDANTS : 0);
    ck_assert(!pmc_breakdown_object(parts, 1) && !pmc_breakdown_values(parts, 1));
    pmc_breakdown_destroy(parts);
    pmc_set_destroy(set);
}

TEST(a_tid_is_rejected_as_a_pid)
{
    struct worker worker;
    pmc_set *set;

    worker_start(&worker);
    EXPECT_CODE(try_create_set(&set, format_string("pid:%d", worker.tid), 0), PMC_ETARGET);
    EXPECT_ERROR_CONTAINS(format_string("use tid:%d or pid:%d", worker.tid, getpid()));
    worker_join(&worker);
}

static void run_shell(void)
{
    pid_t child = fork();

    if (child == 0) {
        run_work_unit(); /* before the exec */
        execl("/bin/sh", "sh", "-c", ":", (char *)nullptr);
        _exit(1);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0, "the shell failed");
}

TEST(commands_are_counted_from_their_exec)
{
    skip_unless_perf();
    pmc_set *set = start_set("commands", 0, "page-faults");

    run_work_unit();
    run_work_unit_in_child();
    ck_assert_uint_eq(get_exact_total(set), 0);
    run_shell();
    uint64_t one = get_exact_total(set);
    EXPECT_RANGE(one, 10, PAGES - 1);
    run_shell();
    run_shell();
    EXPECT_RANGE(get_exact_total(set), 2.5 * (double)one, 3.5 * (double)one);
    pmc_set_destroy(set);
}

/* A kernel may swap a child's counters with its parent's, which would lose the later commands. */
TEST_IF(every_command_counts_its_instructions, have_pmu())
{
    pmc_set *set = create_set("commands", 0, "instructions");

    for (int i = 0; i < 5; i++) {
        OK(pmc_set_start(set));
        run_shell();
        OK(pmc_set_stop(set, nullptr, 0));
        ck_assert_uint_gt(get_exact_total(set), 1000);
    }
    pmc_set_destroy(set);
}

TEST(too_few_descriptors_fail_the_whole_scope_and_say_how_many)
{
    struct rlimit files;
    pmc_set *set;

    skip_unless_perf();
    start_workers(nullptr);
    OK(try_create_set(&set, "process", 0));
    int before = count_open_descriptors();
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)before + WORKER_COUNT + 10, files.rlim_max});
    EXPECT_CODE(pmc_set_add(set, "page-faults,task-clock"), PMC_EFILES);
    if (!SANITIZER_ENABLED) /* which may have a thread of its own */
        EXPECT_ERROR_CONTAINS(format_string("%d", 2 * (WORKER_COUNT + 1)));
    ck_assert_int_eq(count_open_descriptors(), before);
    ck_assert_uint_eq(pmc_set_size(set), 0);

    setrlimit(RLIMIT_NOFILE, &files);
    OK(pmc_set_add(set, "page-faults,task-clock"));
    pmc_set_destroy(set);
    for (int i = 0; i < WORKER_COUNT; i++)
        worker_join(&workers[i]);
}

TEST_IF(another_users_process_is_refused_by_name, geteuid() == 0)
{
    pmc_set *set;

    drop_privileges();
    skip_unless_perf();
    OK(try_create_set(&set, format_string("pid:%d", getppid()), 0));
    EXPECT_CODE(pmc_set_add(set, "page-faults"), PMC_EPERM);
    EXPECT_ERROR_CONTAINS(format_string("process %d", getppid()));
    pmc_set_destroy(set);
}

TEST(an_interval_is_split_by_thread)
{
    struct worker worker;
    pmc_snapshot *from;
    pmc_snapshot *to;
    pmc_breakdown *parts;

    skip_unless_perf();
    worker_start(&worker);
    pmc_set *set = start_set("process", 0, "page-faults");
    OK(pmc_snapshot_create(&from, set));
    OK(pmc_snapshot_create(&to, set));
    run_work_unit();
    OK(pmc_snapshot_take(from));
    worker_run(&worker, run_work_unit);
    OK(pmc_snapshot_take(to));

    OK(pmc_snapshot_breakdown(from, to, PMC_LEVEL_THREAD, &parts));
    EXPECT_WORK_UNITS(get_thread_value(parts, get_own_tid()), 0);
    EXPECT_WORK_UNITS(get_thread_value(parts, worker.tid), 1);
    pmc_breakdown_destroy(parts);
    EXPECT_CODE(pmc_snapshot_breakdown(to, from, PMC_LEVEL_THREAD, &parts), PMC_EINVAL);
    ck_assert_ptr_null(parts);

    pmc_snapshot_destroy(from);
    pmc_snapshot_destroy(to);
    pmc_set_destroy(set);
    worker_join(&worker);
}

TEST(an_invalid_breakdown_is_rejected_with_a_message)
{
    pmc_breakdown *parts;

    skip_unless_perf();
    pmc_set *set = create_set("process", 0, "page-faults");
    EXPECT_CODE(pmc_set_breakdown(set, PMC_LEVEL_THREAD, &parts), PMC_ESTATE);
    OK(pmc_set_start(set));
    EXPECT_CODE(pmc_set_breakdown(set, PMC_LEVEL_CORE, &parts), PMC_EINVAL);
    EXPECT_ERROR_CONTAINS("PMC_BY_CPU");
    EXPECT_CODE(pmc_set_breakdown(set, (enum pmc_level)7, &parts), PMC_EINVAL);
    EXPECT_CODE(pmc_set_breakdown(set, PMC_LEVEL_THREAD, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_set_breakdown(nullptr, PMC_LEVEL_THREAD, &parts), PMC_EINVAL);
    ck_assert_uint_eq(pmc_breakdown_size(nullptr), 0);
    pmc_set_destroy(set);
}
