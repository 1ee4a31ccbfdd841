/* Overflow handlers and profiles. */
#include "helpers.h"

enum { PERIOD = 10, EXPECTED_CALLS = PAGE_COUNT / PERIOD };

static volatile struct {
    int calls, errors, index, listed_code;
    long long value;
} overflow_log;

static void record_overflow(int set, void *address, long long vector, void *context)
{
    long long values[2];
    int codes[2];
    int count = 2;
    int found = 1;
    int index = -1;

    overflow_log.calls++;
    overflow_log.errors += !address || !context || PAPI_read(set, values) != PAPI_OK ||
                           PAPI_list_events(set, codes, &count) != PAPI_OK ||
                           PAPI_get_overflow_event_index(set, vector, &index, &found) != PAPI_OK;
    if (overflow_log.errors)
        return;
    overflow_log.index = index;
    overflow_log.listed_code = codes[index];
    overflow_log.value = values[index];
}

static void run_with_faults(int set, size_t pages)
{
    char *memory = map_fresh_pages(pages);

    overflow_log.calls = 0;
    OK(PAPI_start(set));
    touch_pages(memory, pages);
    OK(PAPI_stop(set, nullptr));
}

static void skip_unless_exact_faults(void)
{
    skip_unless_perf();
    if (SANITIZER_ENABLED)
        skip("a sanitizer adds faults and defers signals");
}

TEST_IF(a_handler_can_read_the_set_and_survives_a_rebuild, !SANITIZER_ENABLED)
{
    skip_unless_exact_faults();
    int set = create_set("task-clock");
    int faults = get_event_code("page-faults");

    EXPECT_CODE(PAPI_overflow(set, faults, PERIOD, 0, record_overflow), PAPI_ENOEVNT);
    OK(PAPI_add_event(set, faults));
    EXPECT_CODE(PAPI_overflow(set, faults, 0, 0, record_overflow), PAPI_EINVAL);
    OK(PAPI_overflow(set, faults, PERIOD, 0, record_overflow));
    ck_assert_int_eq(get_state(set), PAPI_STOPPED | PAPI_OVERFLOWING);
    run_with_faults(set, PAGE_COUNT);
    EXPECT_RANGE(overflow_log.calls, EXPECTED_CALLS, EXPECTED_CALLS + 1);
    EXPECT_RANGE(overflow_log.value, PAGE_COUNT - PERIOD, PAGE_COUNT + FAULT_TOLERANCE);
    ck_assert(overflow_log.errors == 0 && overflow_log.index == 1 &&
              overflow_log.listed_code == faults);

    OK(PAPI_remove_named_event(set, "task-clock"));
    OK(PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, PAPI_DOM_USER}}));
    run_with_faults(set, PAGE_COUNT);
    EXPECT_RANGE(overflow_log.calls, EXPECTED_CALLS, EXPECTED_CALLS + 1);
    ck_assert(overflow_log.errors == 0 && overflow_log.index == 0);

    OK(PAPI_overflow(set, faults, 0, 0, nullptr));
    run_with_faults(set, PAGE_COUNT);
    ck_assert_int_eq(overflow_log.calls, 0);
    ck_assert_int_eq(get_state(set), PAPI_STOPPED);
}

TEST(an_overflow_vector_is_converted_to_the_indices_of_the_set)
{
    int set = create_set("task-clock");
    int indices[3] = {-1, -1, -1};
    int count = 3;

    OK(PAPI_add_named_event(set, "page-faults"));
    OK(PAPI_add_named_event(set, "context-switches"));
    OK(PAPI_get_overflow_event_index(set, LLONG_MIN | 0b1101, indices, &count));
    ck_assert(count == 2 && indices[0] == 0 && indices[1] == 2 && indices[2] == -1);
    count = 1;
    OK(PAPI_get_overflow_event_index(set, 0b110, indices, &count));
    ck_assert(count == 1 && indices[0] == 1 && indices[1] == 2);
}

static void spin_in_user_mode(unsigned ms)
{
    for (long long end = PAPI_get_virt_usec() + ms * 1000LL; PAPI_get_virt_usec() < end;)
        run_loop(100000);
}

/* The timer polls only if it interrupts the thread in user mode, which is rare on a slow machine.
 */
static void spin_until_calls(int calls)
{
    spin_in_user_mode(8);
    for (int attempt = 0; attempt < 500 && overflow_log.calls < calls; attempt++)
        spin_in_user_mode(8);
}

TEST_IF(software_overflow_calls_once_the_threshold_has_passed, !SANITIZER_ENABLED)
{
    skip_unless_exact_faults();
    int set = create_set("page-faults");

    OK(PAPI_set_opt(PAPI_DEF_ITIMER_NS, &(PAPI_option_t){.itimer.ns = 1000000}));
    OK(PAPI_overflow(set, get_event_code("page-faults"), PAGE_COUNT, PAPI_OVERFLOW_FORCE_SW,
                     record_overflow));
    OK(PAPI_start(set));
    for (int round = 0; round < 2; round++) {
        spin_until_calls(round);
        EXPECT_CODE(overflow_log.calls, round);
        cause_page_faults(PAGE_COUNT);
    }
    spin_until_calls(2);
    OK(PAPI_stop(set, nullptr));
    ck_assert(overflow_log.calls == 2 && overflow_log.errors == 0);
}

static PAPI_sprofil_t create_text_histogram(unsigned bucket_bytes)
{
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    unsigned bytes = (unsigned)((char *)map->text_end - (char *)map->text_start) * bucket_bytes;
    void *buckets = malloc(bytes);

    explicit_bzero(buckets, bytes); /* prefaults the buckets */
    return (PAPI_sprofil_t){buckets, bytes, map->text_start, 131072};
}

TEST(profil_samples_the_faulting_instruction)
{
#ifdef __mips__
    skip("on MIPS the signal is delivered after the faulting instruction");
#endif
    skip_unless_exact_faults();
    int set = create_set("page-faults");
    PAPI_sprofil_t text = create_text_histogram(sizeof(uint32_t));
    const uint32_t *buckets = text.pr_base;
    uint64_t inside = 0;

    OK(PAPI_profil(text.pr_base, text.pr_size, text.pr_off, text.pr_scale, set,
                   get_event_code("page-faults"), 1, PAPI_PROFIL_BUCKET_32));
    ck_assert(get_state(set) & PAPI_PROFILING);
    run_with_faults(set, PAGE_COUNT);
    /* The compiler may unroll the loop, and so spread its faults over several buckets. */
    for (size_t i = 0; i < text.pr_size / sizeof *buckets; i++)
        if ((uintptr_t)text.pr_off + i + 1 - (uintptr_t)touch_pages <= 256)
            inside += buckets[i];
    EXPECT_FAULTS(inside, PAGE_COUNT);
    free(text.pr_base);
}

TEST_IF(sprofil_stays_in_bounds_and_saturates, !SANITIZER_ENABLED)
{
    uint16_t buckets[3] = {0, UINT16_MAX - 5, 0};
    PAPI_sprofil_t histograms[] = {{&buckets[0], 2, (vptr_t)16, 65536},
                                   {&buckets[1], 2, nullptr, 2}};

    skip_unless_exact_faults();
    int set = create_set("page-faults");
    int code = get_event_code("page-faults");
    EXPECT_CODE(PAPI_sprofil(histograms, 2, set, code, 1, PAPI_PROFIL_BUCKETS), PAPI_EINVAL);
    EXPECT_CODE(PAPI_sprofil(histograms, 2, set, code, 1, PAPI_PROFIL_DATA_EAR), PAPI_ENOSUPP);
    OK(PAPI_sprofil(histograms, 2, set, code, 1, PAPI_PROFIL_POSIX));
    run_with_faults(set, PAGE_COUNT);
    ck_assert(buckets[0] == 0 && buckets[1] == UINT16_MAX && buckets[2] == 0);

    buckets[1] = 0;
    OK(PAPI_sprofil(histograms, 2, set, code, 1, PAPI_PROFIL_RANDOM));
    run_with_faults(set, PAGE_COUNT);
    EXPECT_RANGE(buckets[1], 0.6 * PAGE_COUNT, 0.9 * PAGE_COUNT);
}

static void restart_set(int set, void *, long long, void *)
{
    long long value = 0;

    overflow_log.calls++;
    overflow_log.errors += PAPI_stop(set, &value) != PAPI_OK || PAPI_start(set) != PAPI_OK;
    overflow_log.value += value;
}

TEST_LOOP_IF(a_handler_can_stop_and_start_the_set, 2, have_perf() && !SANITIZER_ENABLED)
{
    enum { ROUNDS = 3 };
    int set = create_set("page-faults");
    long long remainder;

    OK(PAPI_set_opt(PAPI_DEF_ITIMER_NS, &(PAPI_option_t){.itimer.ns = 1000000}));
    OK(PAPI_overflow(set, get_event_code("page-faults"), PAGE_COUNT,
                     _i ? PAPI_OVERFLOW_FORCE_SW : 0, restart_set));
    OK(PAPI_start(set));
    for (int round = 1; round <= ROUNDS; round++) {
        cause_page_faults(PAGE_COUNT);
        spin_until_calls(round);
    }
    OK(PAPI_stop(set, &remainder));
    ck_assert(overflow_log.calls == ROUNDS && overflow_log.errors == 0);
    EXPECT_RANGE(overflow_log.value + remainder, ROUNDS * PAGE_COUNT,
                 ROUNDS * (PAGE_COUNT + FAULT_TOLERANCE));
}
