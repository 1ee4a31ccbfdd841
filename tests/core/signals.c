/* A signal handler reads a set in the middle of the calls on it. */
#include "helpers.h"

#include <signal.h>
#include <sys/time.h>

static pmc_set *set;
static volatile long handled, failures;
static volatile bool must_grow;
static volatile uint64_t max_seen;
static uint64_t start_ns;

static void read_in_handler(int signal)
{
    uint64_t values[2];

    (void)signal;
    /* The clock and the instructions are both below ten for each nanosecond that has passed. */
    if (pmc_set_read(set, values, 2) != 0 || values[0] > pmc_wall_ns() - start_ns + 1000000 ||
        values[1] > 10 * (pmc_wall_ns() - start_ns) || (must_grow && values[0] < max_seen))
        failures++;
    max_seen = values[0];
    handled++;
}

static void prepare(int variant, int signal)
{
    static const char *const lists[] = {"task-clock,context-switches", "task-clock,page-faults",
                                        "task-clock,instructions"};

    if (variant == 2)
        skip_unless_pmu();
    set = make_set(lists[variant]);
    start_ns = pmc_wall_ns();
    sigaction(signal, &(struct sigaction){.sa_handler = read_in_handler}, nullptr);
    OK(pmc_set_start(set));
    OK(pmc_set_stop(set, nullptr, 0));
}

static void make_call(int call, uint64_t *values)
{
    OK(call == 0   ? pmc_set_start(set)
       : call == 1 ? pmc_set_read(set, values, 2)
       : call == 2 ? pmc_set_reset(set)
       : call == 3 ? pmc_set_accumulate(set, values, 2)
                   : pmc_set_stop(set, values, 2));
}

enum { CALLS = 5 };

#ifdef __x86_64__
[[gnu::noinline]] static void trap_each_instruction(bool on)
{
    enum { TRAP_FLAG = 0x100 };
    uint64_t flags = __builtin_ia32_readeflags_u64();

    __builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~(uint64_t)TRAP_FLAG);
}

/* Each call runs once with a valid fast path and once, after a sleep, with an invalid one. */
/* Reason for the condition: too slow, or the sanitizer's own code would be interrupted. */
TEST_LOOP_IF(at_every_instruction, 3, !SANITIZER_ENABLED && !is_in_guest())
{
    uint64_t values[2] = {};

    prepare(_i, SIGTRAP);
    for (int round = 0; round < 2 * CALLS; round++) {
        for (int call = 0; call < 1000 * CALLS; call++)
            make_call(call % CALLS, values);
        for (int call = 0; call < CALLS; call++) {
            bool stepped = call == round / 2;
            sleep_repeatedly(stepped && round % 2);
            max_seen = 0;
            must_grow = call == 1;
            trap_each_instruction(stepped);
            make_call(call, values);
            trap_each_instruction(false);
        }
        EXPECT_RANGE(values[0], 0, pmc_wall_ns() - start_ns);
    }
    ck_assert_int_eq(failures, 0);
    ck_assert_int_gt(handled, 2 * CALLS * 40);
    pmc_set_destroy(set);
}
#endif

/* The loop's length changes in each iteration, so that the timer interrupts every instruction. */
TEST_LOOP(from_a_fast_timer, 3)
{
    long pause_us = is_in_guest() && !have_exact_instructions() ? 3000
                    : SANITIZER_ENABLED                         ? 500
                                                                : 47;
    struct itimerval timer = {{0, pause_us}, {0, pause_us}};
    uint64_t values[2] = {};

    prepare(_i, SIGALRM);
    setitimer(ITIMER_REAL, &timer, nullptr);
    for (unsigned long iteration = 0; handled < 30000 / pause_us; iteration++) {
        run_loop(1 + iteration % 13);
        for (int call = 0; call < CALLS; call++)
            make_call(call, values);
    }

    OK(pmc_set_start(set));
    max_seen = 0;
    must_grow = true;
    for (uint64_t previous = 0; handled < 50000 / pause_us; previous = values[0]) {
        OK(pmc_set_read(set, values, 2));
        EXPECT_RANGE(values[0], previous, pmc_wall_ns() - start_ns + 1000000);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){}, nullptr);
    ck_assert_int_eq(failures, 0);
    pmc_set_destroy(set);
}
