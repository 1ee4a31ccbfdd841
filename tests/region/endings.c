/* The ways in which a process ends: the report keeps the finished calls, and the program's handlers
 * and exit status are unchanged. endings.py tests the same at random moments. */
#include "fixture.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

/* The first call causes a checkpoint, so only a later report has all three. */
static void finish_three_calls(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    for (int i = 0; i < 3; i++)
        OK(pmc_region_begin("finished") || pmc_region_end("finished"));
}

static void expect_report(const char *end, int calls)
{
    load_report("run.json");
    ck_assert_str_eq(get_string(get_report_process(), "end"), end);
    ck_assert_int_eq(json_is_true(json_object_get(get_report_process(), "incomplete")),
                     strcmp(end, "running") == 0);
    ck_assert_int_eq(get_integer(REGION("finished"), "calls"), calls);
    ck_assert_int_eq(count_files(".pmcapi*", nullptr), 0);
}

static int run_ending(child_main_fn *child_main)
{
    return run_in_child_with_output("run.json", "task-clock", child_main);
}

static void expect_termination(child_main_fn *child_main, int signal)
{
    int status = run_ending(child_main);

    EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == signal, "the wait status is %#x", status);
    expect_report("signal", 3);
    ck_assert_str_eq(get_string(get_report_process(), "signal") + strlen("SIG"),
                     sigabbrev_np(signal));
}

static int tested_signal;

static void raise_in_open_region(void)
{
    signal(tested_signal, SIG_DFL);
    finish_three_calls();
    OK(pmc_region_begin("open"));
    kill(getpid(), tested_signal);
    sleep(10);
}

static const int terminating_signals[] = {SIGTERM, SIGINT,  SIGHUP, SIGXCPU,
                                          SIGUSR1, SIGUSR2, SIGABRT};

TEST_LOOP(a_terminating_signal_writes_the_report, COUNT_OF(terminating_signals))
{
    tested_signal = terminating_signals[_i];
    expect_termination(raise_in_open_region, tested_signal);
    ck_assert_int_eq(get_integer(REGION("open"), "open"), 1);
}

static void write_to_protected_page(void)
{
    volatile char *page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    finish_three_calls();
    *page = 1;
}

[[noreturn]] static void *overflow_stack(void *)
{
    finish_three_calls();
    for (;;)
        *(volatile char *)__builtin_alloca(512) = 1;
}

static void overflow_thread_stack(void)
{
    run_threads(1, overflow_stack);
}

/* A sanitizer has its own handler. */
TEST_LOOP_IF(a_crash_or_stack_overflow_writes_the_report, 2, !SANITIZER_ENABLED)
{
    expect_termination(_i ? overflow_thread_stack : write_to_protected_page, SIGSEGV);
}

static void wait_with_temporary_mask(void)
{
    sigset_t signals;

    finish_three_calls();
    sigfillset(&signals);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    raise(SIGUSR1);
    sigemptyset(&signals);
    sigsuspend(&signals);
}

TEST(a_signal_that_sigsuspend_lets_through_terminates)
{
    expect_termination(wait_with_temporary_mask, SIGUSR1);
}

static void restore_handler_with_signal(void)
{
    finish_three_calls();
    signal(SIGUSR1, signal(SIGUSR1, SIG_IGN));
    raise(SIGUSR1);
}

/* ThreadSanitizer's signal() cannot return a handler that takes three arguments. */
TEST_IF(the_handler_works_after_the_program_saves_and_restores_it, !SANITIZER_ENABLED)
{
    expect_termination(restore_handler_with_signal, SIGUSR1);
}

static volatile sig_atomic_t handled_count;
static struct sigaction previous_action;

static void count_signal(int signal, siginfo_t *info, void *context)
{
    handled_count++;
    if (signal == SIGUSR2 && previous_action.sa_flags & SA_SIGINFO)
        previous_action.sa_sigaction(signal, info, context);
}

static void handle_signals_and_continue(void)
{
    struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO};

    sigaction(SIGTERM, &action, nullptr);
    signal(SIGHUP, SIG_IGN);
    finish_three_calls();
    sigaction(SIGUSR1, &action, nullptr);
    sigaction(SIGUSR2, &action, &previous_action);
    OK(raise(SIGTERM) || raise(SIGHUP) || raise(SIGUSR1) || raise(SIGUSR2));
    EXPECT(handled_count == 3, "the handler ran %d times", handled_count);
    finish_three_calls();
}

TEST(earlier_later_and_chaining_handlers_of_the_program_keep_working)
{
    ck_assert_int_eq(run_ending(handle_signals_and_continue), 0);
    expect_report("exit", 6);
}

static void call_quick_exit(void)
{
    at_quick_exit(finish_three_calls);
    finish_three_calls();
    quick_exit(EXIT_SUCCESS);
}

TEST(quick_exit_writes_the_report_after_the_handlers_of_the_program)
{
    ck_assert_int_eq(run_ending(call_quick_exit), 0);
    expect_report("quick_exit", 6);
}

static void abort_job(void)
{
    finish_three_calls();
    OK(pmc_region_abort());
}

TEST(an_abort_of_the_job_stays_the_cause_if_exit_follows)
{
    ck_assert_int_eq(run_ending(abort_job), 0);
    expect_report("MPI_Abort", 3);
    ck_assert_int_eq(count_in_stderr("\n"), 1);
}

static void exit_without_handlers(void)
{
    finish_three_calls();
    _exit(EXIT_SUCCESS);
}

TEST(the_first_outermost_region_causes_a_checkpoint)
{
    ck_assert_int_eq(run_ending(exit_without_handlers), 0);
    expect_report("running", 1);
    ck_assert_str_eq(get_child_stderr(), "");
}

TEST(a_checkpoint_never_goes_to_a_pipe)
{
    ck_assert_int_eq(run_in_child_with_output("/dev/stderr", "none", exit_without_handlers), 0);
    ck_assert_str_eq(get_child_stderr(), "");
}

static void run_until_checkpoint(void)
{
    OK(pmc_region_begin("main"));
    for (int i = 0; i < 1000 && access("run.json", F_OK) != 0; i++) {
        OK(pmc_region_begin("step") || pmc_region_end("step"));
        usleep(10000);
    }
    _exit(EXIT_SUCCESS);
}

/* It takes a second. */
TEST_LOOP_IF(checkpoints_are_written_inside_a_long_outermost_region, 2,
             !is_in_guest() && !SANITIZER_ENABLED)
{
    ck_assert_int_eq(
        run_in_child_with_output("run.json", _i ? "none" : "task-clock", run_until_checkpoint), 0);
    load_report("run.json");
    ck_assert_int_eq(get_integer(REGION("main"), "open"), 1);
    ck_assert_int_ge(get_integer(get_report_process(), "elapsed_ns"), 1000000000);
}

static void expect_merge_and_exit(void)
{
    EXPECT_CODE(pmc_region_expect_merge(2, 2), PMC_EINVAL);
    OK(pmc_region_expect_merge(1, 2));
    exit_without_handlers();
}

TEST(a_rank_that_will_be_merged_writes_no_early_checkpoint)
{
    ck_assert_int_eq(run_ending(expect_merge_and_exit), 0);
    ck_assert_int_eq(count_files("*", nullptr), 0);
}

static void become_daemon(void)
{
    finish_three_calls();
    OK(daemon(1, 1));
    _exit(EXIT_SUCCESS);
}

TEST(daemon_keeps_the_calls_of_the_parent)
{
    ck_assert_int_eq(run_ending(become_daemon), 0);
    expect_report("running", 3);
}

static void exit_from_handler(int)
{
    exit(EXIT_SUCCESS);
}

static void exit_during_query(void)
{
    finish_three_calls();
    signal(SIGALRM, exit_from_handler);
    OK(pmc_region_begin("open"));
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 2000}, nullptr);
    for (;;)
        pmc_region_read(nullptr, 0, 0, &(struct pmc_region_totals){}, nullptr, 0);
}

/* A sanitizer's own exit handlers are not async-signal-safe. */
TEST_LOOP_IF(exit_from_a_handler_that_interrupts_the_library, 3, !SANITIZER_ENABLED)
{
    ck_assert_int_eq(run_ending(exit_during_query), 0);
    expect_report("exit", 3);
}

static void warn_without_reader(void)
{
    int fds[2];

    signal(SIGPIPE, SIG_DFL);
    OK(pipe(fds) || close(fds[0]) || dup2(fds[1], STDERR_FILENO) < 0);
    finish_three_calls();
    pmc_region_end("misspelled");
    pmc_region_begin("forgotten");
}

TEST(a_message_to_a_closed_pipe_does_not_kill_the_program)
{
    ck_assert_int_eq(run_ending(warn_without_reader), 0);
    expect_report("exit", 3);
}
