/* The target and modes of a set: domains, attaching, inheritance and multiplexing. */
#include "helpers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

static int set_domain(int set, int domain)
{
    return PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, domain}});
}

/* Causes PAGE_COUNT faults in user mode, and twice as many inside a system call. */
static long long count_faults_of_both_modes(int set)
{
    size_t bytes = (size_t)getpagesize() * 2 * PAGE_COUNT;
    char *memory = map_fresh_pages(2 * PAGE_COUNT);
    int zero_fd = open("/dev/zero", O_RDONLY);
    long long value;

    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    EXPECT(read(zero_fd, memory, bytes) == (ssize_t)bytes, "a short read");
    OK(PAPI_stop(set, &value));
    close(zero_fd);
    return value;
}

/* Reason for the condition: a sanitizer adds faults. */
TEST_IF(the_domain_selects_the_modes, have_kernel_mode() && !SANITIZER_ENABLED)
{
    int set = create_set("page-faults");
    int explicit = create_set("page-faults:k");
    EXPECT_FAULTS(count_faults_of_both_modes(set), PAGE_COUNT);
    EXPECT_FAULTS(count_faults_of_both_modes(explicit), 2 * PAGE_COUNT);
    OK(set_domain(set, PAPI_DOM_KERNEL));
    EXPECT_FAULTS(count_faults_of_both_modes(set), 2 * PAGE_COUNT);
    OK(PAPI_set_domain(PAPI_DOM_ALL));
    set = create_set("page-faults");
    EXPECT_FAULTS(count_faults_of_both_modes(set), 3 * PAGE_COUNT);
    OK(PAPI_add_named_event(set, "task-clock"));
    OK(set_domain(set, PAPI_DOM_USER));
}

TEST(an_unavailable_domain_is_rejected)
{
    drop_privileges();
    if (have_kernel_mode())
        skip("every user may count kernel mode here");

    int set = create_set("page-faults");
    EXPECT_CODE(set_domain(set, PAPI_DOM_KERNEL), PAPI_EPERM);
    EXPECT_CODE(set_domain(set, PAPI_DOM_SUPERVISOR), PAPI_EINVAL_DOM);
    EXPECT_CODE(set_domain(set, 0), PAPI_EINVAL);
    OK(PAPI_set_domain(PAPI_DOM_ALL));
    EXPECT_CODE(PAPI_get_opt(PAPI_DEFDOM, nullptr), PAPI_DOM_USER);
}

TEST(an_attached_set_counts_the_other_process)
{
    int start_pipe[2];
    long long value;

    skip_unless_perf();
    OK(pipe(start_pipe));
    pid_t child = fork();
    if (child == 0) {
        if (read(start_pipe[0], &value, 1) == 1)
            cause_page_faults(10 * PAGE_COUNT);
        _exit(0);
    }

    int set = create_set("page-faults");
    PAPI_option_t option = {.attach.eventset = set};
    EXPECT_CODE(PAPI_detach(set), PAPI_EINVAL);
    EXPECT_CODE(PAPI_attach(set, INT_MAX - 1), PAPI_ESYS);
    OK(PAPI_attach(set, (unsigned long)child));
    EXPECT_CODE(PAPI_get_opt(PAPI_ATTACH, &option), 1);
    ck_assert_uint_eq(option.attach.tid, (unsigned long)child);
    ck_assert_int_eq(get_state(set), PAPI_STOPPED | PAPI_ATTACHED);
    OK(PAPI_start(set));
    ck_assert_int_eq(write(start_pipe[1], "", 1), 1);
    expect_exit(child, 0);
    OK(PAPI_stop(set, &value));
    EXPECT_RANGE(value, 10 * PAGE_COUNT, 11 * PAGE_COUNT + FAULT_TOLERANCE);

    OK(PAPI_detach(set));
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, &value));
    EXPECT_FAULTS(value, PAGE_COUNT);
}

static void *fault_in_thread(void *unused)
{
    cause_page_faults(10 * PAGE_COUNT);
    return unused;
}

static void *count_new_thread(void *set)
{
    long long value;

    OK(PAPI_start(*(int *)set));
    run_in_thread(fault_in_thread, nullptr);
    OK(PAPI_stop(*(int *)set, &value));
    EXPECT_RANGE(value, 10 * PAGE_COUNT, 11 * PAGE_COUNT + FAULT_TOLERANCE);
    return nullptr;
}

TEST(inherit_counts_the_children_of_the_starting_thread)
{
    skip_unless_perf();
    int set = create_set("page-faults");
    OK(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    run_in_thread(count_new_thread, &set);
    count_new_thread(&set);
}

TEST(process_granularity_counts_every_thread)
{
    skip_unless_perf();
    init_papi();
    EXPECT_CODE(PAPI_set_granularity(PAPI_GRN_PROCG), PAPI_ENOSUPP);
    EXPECT_CODE(PAPI_set_granularity(3), PAPI_EINVAL);
    OK(PAPI_set_granularity(PAPI_GRN_PROC));
    count_new_thread(&(int){create_set("page-faults")});
}

/* Reason for the condition: no permission to count a CPU. */
TEST_LOOP_IF(a_set_on_a_cpu_counts_while_the_thread_sleeps, 2, have_cpu_scope())
{
    long long value;

    init_papi();
    OK(PAPI_set_granularity(_i ? PAPI_GRN_SYS : PAPI_GRN_THR));
    int set = create_set(_i ? "perf::CPU-CLOCK:cpu=0" : "perf::CPU-CLOCK");
    OK(_i ? 0 : PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, 0}}));
    ck_assert_int_eq(get_state(set), PAPI_STOPPED | (_i ? 0 : PAPI_CPU_ATTACHED));
    OK(PAPI_start(set));
    usleep(20000);
    OK(PAPI_stop(set, &value));
    ck_assert_int_ge(value, 19000000);

    PAPI_option_t option = {.granularity.eventset = set};
    OK(PAPI_get_opt(PAPI_GRANUL, &option));
    ck_assert_int_eq(option.granularity.granularity, PAPI_GRN_SYS);
    OK(PAPI_remove_named_event(set, _i ? "perf::CPU-CLOCK:cpu=0" : "perf::CPU-CLOCK"));
    ck_assert_int_eq(get_state(set), PAPI_STOPPED | (_i ? 0 : PAPI_CPU_ATTACHED));
}

/* Without perf, page faults come from getrusage(), which does not distinguish the modes. */
TEST_LOOP_IF(the_domain_of_a_set_includes_every_mode_that_it_counts, 2, have_perf())
{
    if (_i)
        block_syscall(SYS_perf_event_open, EACCES);
    PAPI_option_t option = {.domain.eventset = create_set("page-faults")};

    OK(PAPI_get_opt(PAPI_DOMAIN, &option));
    ck_assert_int_eq(option.domain.domain, PAPI_DOM_USER | (_i ? PAPI_DOM_KERNEL : 0));
}

/* Adds an alias of "instructions" that is unique for each `copy`, so PAPI treats it as a new event.
 */
static int add_instructions(int set, int copy)
{
    char name[PAPI_2MAX_STR_LEN] = "instructions";

    for (int i = 0; i <= copy; i++)
        memcpy(name + strlen(name), ":u", sizeof ":u");
    return PAPI_add_named_event(set, name);
}

TEST(multiplexing_takes_more_events_than_counters)
{
    enum { ITERATIONS = 100000000, MAX_EVENTS = 40 };
    long long values[MAX_EVENTS + 1];
    int count = 0;

    skip_unless_pmu();
    int set = create_set(nullptr);
    while (count < MAX_EVENTS && add_instructions(set, count) == PAPI_OK)
        count++;
    EXPECT_CODE(add_instructions(set, count), PAPI_ECNFLCT);
    OK(PAPI_multiplex_init());
    OK(PAPI_set_multiplex(set));
    EXPECT_CODE(PAPI_set_multiplex(set), PAPI_EINVAL);
    EXPECT_CODE(PAPI_get_multiplex(set), 1);
    OK(add_instructions(set, count));
    OK(PAPI_start(set));
    run_loop(ITERATIONS / 2);
    OK(PAPI_stop(set, values));
    for (int i = 0; i <= count; i++)
        EXPECT_RANGE(values[i], ITERATIONS * LOOP_INSTRUCTIONS * 0.3,
                     ITERATIONS * LOOP_INSTRUCTIONS * 0.7);
}

/* The work alternates between user mode and the kernel, so each scaled count overshoots at times.
 */
TEST_IF(successive_reads_of_a_multiplexed_set_never_decrease, have_pmu())
{
    enum { MAX_EVENTS = 40, READ_COUNT = 150 };
    long long values[MAX_EVENTS + 1], previous[MAX_EVENTS + 1] = {};
    int set = create_set(nullptr);
    int count = 0;

    while (count < MAX_EVENTS && add_instructions(set, count) == PAPI_OK)
        count++;
    OK(PAPI_set_multiplex(set));
    OK(add_instructions(set, count++));
    OK(PAPI_start(set));
    for (int round = 0, valid_reads = 0; valid_reads < READ_COUNT; round++) {
        if (round / 8 % 2)
            run_loop(100000);
        else
            burn_cpu_ms(round % 8 == 0);
        int error = PAPI_read(set, values);
        bool has_all_values = true;
        for (int i = 0; i < count; i++) {
            has_all_values &= values[i] != -1;
            EXPECT(values[i] >= previous[i] || (values[i] == -1 && !previous[i]),
                   "value %d decreased from %lld to %lld", i, previous[i], values[i]);
            previous[i] = values[i] == -1 ? 0 : values[i];
        }
        EXPECT_CODE(error, has_all_values ? PAPI_OK : PAPI_ECLOST);
        EXPECT(round < 100 * READ_COUNT, "an event is never scheduled");
        valid_reads += has_all_values;
    }
    OK(PAPI_stop(set, values));
    for (int i = 0; i < count; i++)
        ck_assert_int_ge(values[i], previous[i]);
}

TEST(implicitly_multiplexed_counts_return_eclost)
{
    enum { MAX_EVENTS = 40 };
    long long values[MAX_EVENTS];
    int sets[2];

    if (!have_exact_instructions())
        skip("needs a PMU that nothing else uses");
    for (int s = 0; s < 2; s++) {
        sets[s] = create_set(nullptr);
        for (int count = 0; add_instructions(sets[s], count) == PAPI_OK;)
            count++;
    }
    OK(PAPI_start(sets[0]));
    int started = PAPI_start(sets[1]);
    run_loop(10000000);
    EXPECT_CODE(PAPI_stop(sets[0], values), started == PAPI_OK ? PAPI_ECLOST : PAPI_OK);
    ck_assert(started == PAPI_OK || started == PAPI_ECNFLCT);
    ck_assert_int_gt(values[0], 0);
    ck_assert_int_eq(get_state(sets[0]), PAPI_STOPPED);
}

TEST(unsupported_features_return_enosupp)
{
    PAPI_option_t range = {.addr.eventset = create_set(nullptr)};
    void *device_type;

    EXPECT_CODE(PAPI_set_opt(PAPI_DATA_ADDRESS, &range), PAPI_ENOSUPP);
    EXPECT_CODE(PAPI_set_opt(PAPI_INSTR_ADDRESS, &range), PAPI_ENOSUPP);
    EXPECT_CODE(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CUDA, &device_type), PAPI_ENOSUPP);
    EXPECT_CODE(PAPI_set_opt(1000, &range), PAPI_EINVAL);
}
