/* Tests the rdpmc instruction on a machine without counters: the pages are mocks, and a SIGSEGV
 * handler emulates the instruction. */
#include "hooks.h"

#ifdef __x86_64__
#include <signal.h>
#include <ucontext.h>

TEST_FILE_IF(!SANITIZER_ENABLED && !have_pmu() && !is_in_guest());

#define FIXED_COUNTER_0 (1U << 30)
#define WIDTH_MASK ((UINT64_C(1) << 48) - 1)

static struct perf_event_mmap_page pages[2];
static volatile uint64_t general_register, fixed_register;
static volatile long executed;
static void (*volatile interrupt)(void); /* runs just before the next rdpmc */

static void complete_rdpmc(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    uint32_t number = (uint32_t)registers[REG_RCX];

    (void)signal;
    (void)info;
    if (code[0] != 0x0f || code[1] != 0x33 || (number != 3 && number != FIXED_COUNTER_0))
        abort();
    if (interrupt)
        interrupt();
    interrupt = nullptr;
    uint64_t value = (number == 3 ? general_register : fixed_register) & WIDTH_MASK;
    registers[REG_RAX] = (greg_t)(value & UINT32_MAX);
    registers[REG_RDX] = (greg_t)(value >> 32);
    registers[REG_RIP] += 2;
    executed++;
}

static pmc_set *create_mock_set(void)
{
    skip_unless_hooks();
    skip_unless_perf();
    if (have_pmu() || is_in_guest())
        skip("here the instruction does not raise SIGSEGV");
    for (int i = 0; i < 2; i++)
        pages[i] = (struct perf_event_mmap_page){.lock = 2,
                                                 .index = i ? 4 : FIXED_COUNTER_0 + 1,
                                                 .offset = 5000,
                                                 .pmc_width = 48,
                                                 .cap_user_rdpmc = 1,
                                                 .cap_user_time = 1};
    fixed_register = general_register = (uint64_t)-1000; /* as the kernel arms them */
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = complete_rdpmc, .sa_flags = SA_SIGINFO},
              nullptr);
    hooks.fake_pages = pages;

    pmc_set *set = make_set("instructions,cycles");
    ck_assert_str_eq(pmc_set_event(set, 0)->component, "rdpmc");
    OK(pmc_set_start(set));
    return set;
}

static void expect_values(pmc_set *set, uint64_t instructions, uint64_t cycles)
{
    uint64_t values[2];

    OK(pmc_set_read(set, values, 2));
    ck_assert_uint_eq(values[0], instructions);
    ck_assert_uint_eq(values[1], cycles);
}

TEST(reads_the_register_that_the_page_names_across_its_wrap)
{
    pmc_set *set = create_mock_set();
    long before = executed;

    fixed_register += 7;
    general_register += 900;
    expect_values(set, 7, 900);
    fixed_register += UINT64_C(1) << 40;
    general_register += 200;
    expect_values(set, 7 + (UINT64_C(1) << 40), 1100);
    ck_assert_int_ge(executed - before, 4);

    uint64_t values[2];
    OK(pmc_set_stop(set, nullptr, 0));
    general_register += 50;
    OK(pmc_set_start(set));
    general_register += 3;
    OK(pmc_set_stop(set, values, 2));
    ck_assert(values[0] == 0 && values[1] == 3);
    pmc_set_destroy(set);
}

/* What an overflow does to one member of a group. */
static void rearm_the_second_counter(void)
{
    pages[1].offset += (int64_t)general_register + 70000;
    general_register = (uint64_t)-70000;
    pages[1].lock += 2;
}

TEST_LOOP(one_members_page_changes_before_or_during_a_read, 2)
{
    pmc_set *set = create_mock_set();

    general_register += 1234;
    expect_values(set, 0, 1234);
    if (_i)
        interrupt = rearm_the_second_counter;
    else
        rearm_the_second_counter();
    expect_values(set, 0, 1234);
    general_register += 6;
    expect_values(set, 0, 1240);
    pmc_set_destroy(set);
}

TEST_LOOP(without_an_index_or_the_capability_the_instruction_is_not_run, 2)
{
    pmc_set *set = create_mock_set();
    uint64_t values[2];

    for (int i = 0; i < 2; i++) {
        pages[i].index *= _i;
        pages[i].cap_user_rdpmc = !_i;
        pages[i].lock += 2;
    }
    long before = executed;
    OK(pmc_set_read(set, values, 2));
    ck_assert_int_eq(executed, before);
    pmc_set_destroy(set);
}

TEST(time_off_the_pmu_makes_an_estimate)
{
    pmc_set *set = create_mock_set();
    uint64_t values[2];

    fixed_register += 300;
    general_register += 500;
    for (int i = 0; i < 2; i++) {
        pages[i].time_enabled += UINT64_C(4000000000000);
        pages[i].time_running += UINT64_C(1000000000000);
        pages[i].lock += 2;
    }
    for (int again = 0; again < 2; again++) {
        EXPECT_CODE(pmc_set_read(set, values, 2), PMC_ESHARED);
        EXPECT_RANGE(values[0], 1199, 1200);
        EXPECT_RANGE(values[1], 1999, 2000);
    }
    pmc_set_destroy(set);
}
#endif
