/* Init, shutdown, fork, errors and components. */
#include "helpers.h"

#include <errno.h>
#include <sys/resource.h>

TEST(calls_before_init_are_rejected)
{
    PAPI_event_info_t info;
    char name[PAPI_MAX_STR_LEN];
    long long value;
    int set = PAPI_NULL;
    int code = PAPI_PRESET_MASK;
    void *data;

    EXPECT_CODE(PAPI_is_initialized(), PAPI_NOT_INITED);
    EXPECT_CODE(PAPI_create_eventset(&set), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_add_event(0, PAPI_TOT_INS), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_start(0), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_read(0, &value), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_stop(0, &value), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_event_name_to_code("PAPI_TOT_INS", &code), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_event_code_to_name(PAPI_TOT_INS, name), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_query_event(PAPI_TOT_INS), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_get_event_info(PAPI_TOT_INS, &info), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_enum_event(&code, PAPI_ENUM_FIRST), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_set_domain(PAPI_DOM_USER), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_thread_init(pthread_self), PAPI_ENOINIT);
    EXPECT_CODE(PAPI_get_thr_specific(PAPI_USR1_TLS, &data), PAPI_ENOINIT);
    ck_assert_ptr_null(PAPI_get_hardware_info());
    EXPECT_CODE(PAPI_get_opt(PAPI_LIB_VERSION, nullptr), PAPI_VERSION);
    EXPECT_CODE(PAPI_library_init(PAPI_VERSION_NUMBER(6, 2, 0, 0)), PAPI_EINVAL);
    EXPECT_CODE(PAPI_library_init(PAPI_VERSION_NUMBER(7, 1, 0, 0)), PAPI_EINVAL);
    EXPECT_CONTAINS(capture_perror(), "'version' is PAPI 7.1");
    PAPI_shutdown();
}

TEST(null_pointers_are_rejected)
{
    int set = create_set("perf::TASK-CLOCK");
    long long value;
    int number = 1;

    OK(PAPI_start(set));
    EXPECT_CODE(PAPI_read(set, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_read_ts(set, &value, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_accum(set, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_write(set, nullptr), PAPI_EINVAL);
    OK(PAPI_stop(set, nullptr));
    EXPECT_CODE(PAPI_create_eventset(nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_destroy_eventset(nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_add_named_event(set, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_remove_named_event(set, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_add_events(set, nullptr, 1), PAPI_EINVAL);
    EXPECT_CODE(PAPI_list_events(set, nullptr, &number), PAPI_EINVAL);
    EXPECT_CODE(PAPI_state(set, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_event_name_to_code("task-clock", nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_event_code_to_name(PAPI_TOT_INS, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_get_event_info(PAPI_TOT_INS, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_enum_event(nullptr, PAPI_ENUM_FIRST), PAPI_EINVAL);
    EXPECT_CODE(PAPI_set_opt(PAPI_DOMAIN, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_get_opt(PAPI_DOMAIN, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_get_component_index(nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_get_dmem_info(nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_list_threads(nullptr, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_thread_init(nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_ipc(nullptr, nullptr, nullptr, nullptr), PAPI_EINVAL);
    EXPECT_CODE(PAPI_overflow(set, get_event_code("perf::TASK-CLOCK"), 100000, 0, nullptr),
                PAPI_EINVAL);
}

TEST(shutdown_frees_all_and_init_works_again)
{
    int before = count_open_descriptors();
    int old = create_set("perf::PAGE-FAULTS");
    long long value;

    OK(PAPI_start(old));
    PAPI_shutdown();
    ck_assert_int_eq(count_open_descriptors(), before);
    EXPECT_CODE(PAPI_is_initialized(), PAPI_NOT_INITED);

    int set = create_set("perf::PAGE-FAULTS");
    EXPECT_CODE(PAPI_read(old, &value), PAPI_ENOEVST);
    OK(PAPI_start(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, &value));
    EXPECT_FAULTS(value, PAGE_COUNT);
}

static bool count_in_child(int inherited, bool shut_down)
{
    long long value;
    int set = PAPI_NULL;

    if (PAPI_read(inherited, &value) != PAPI_ENOEVST || PAPI_stop(inherited, &value) == PAPI_OK ||
        PAPI_cleanup_eventset(inherited) || PAPI_destroy_eventset(&inherited))
        return false;
    if (shut_down)
        PAPI_shutdown();
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) ||
        PAPI_add_named_event(set, "perf::PAGE-FAULTS") || PAPI_start(set))
        return false;
    cause_page_faults(PAGE_COUNT);
    return PAPI_stop(set, &value) == PAPI_OK && value >= PAGE_COUNT &&
           value <= PAGE_COUNT + 50 + FAULT_TOLERANCE;
}

TEST_LOOP(a_forked_child_creates_new_sets_and_the_parent_keeps_counting, 2)
{
    int set = create_set("perf::PAGE-FAULTS");
    long long value;

    OK(PAPI_start(set));
    pid_t child = fork();
    if (child == 0)
        _exit(!count_in_child(set, _i));
    expect_exit(child, 0);
    OK(PAPI_reset(set));
    cause_page_faults(PAGE_COUNT);
    OK(PAPI_stop(set, &value));
    EXPECT_FAULTS(value, PAGE_COUNT);
}

TEST(perror_names_the_real_cause)
{
    int set = create_set(nullptr);

    EXPECT_CODE(PAPI_add_named_event(set, "task-clok"), PAPI_ENOEVNT);
    EXPECT_CONTAINS(capture_perror(), "here: ");
    EXPECT_CONTAINS(capture_perror(), "task-clock");
    EXPECT_CODE(PAPI_stop(set, nullptr), PAPI_ENOTRUN);
    EXPECT_CONTAINS(capture_perror(), PAPI_strerror(PAPI_ENOTRUN));
    for (int code = 0; code > -PAPI_NUM_ERRORS; code--)
        EXPECT_RANGE(strlen(PAPI_strerror(code)), 1, PAPI_MAX_STR_LEN - 1);
    ck_assert_ptr_null(PAPI_strerror(-PAPI_NUM_ERRORS));
    ck_assert_ptr_null(PAPI_strerror(1));
}

TEST(perror_names_the_function_the_argument_and_the_value)
{
    init_papi();
    EXPECT_CODE(PAPI_get_dmem_info(nullptr), PAPI_EINVAL);
    ck_assert_str_eq(capture_perror(), "here: PAPI_get_dmem_info: argument 'memory' is NULL\n");
    EXPECT_CODE(PAPI_add_event(create_set(nullptr), 0x123), PAPI_EINVAL);
    ck_assert_str_eq(capture_perror(), "here: PAPI_add_event: no event has code 0x123\n");
}

TEST(descriptor_exhaustion_is_not_cached)
{
    struct rlimit limit;
    int set = create_set(nullptr);

    skip_unless_perf();
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}));
    int added = PAPI_add_named_event(set, "perf::CPU-CLOCK");
    int cause = errno;
    int queried = PAPI_query_named_event("perf::CPU-CLOCK");
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    ck_assert_int_eq(added, PAPI_ESYS);
    ck_assert_int_eq(cause, EMFILE);
    ck_assert_int_ne(queried, PAPI_OK);
    OK(PAPI_query_named_event("perf::CPU-CLOCK"));
    OK(PAPI_add_named_event(set, "perf::CPU-CLOCK"));
}

static int reported_error;

static int record_error(int code)
{
    return reported_error = code;
}

TEST(the_debug_level_applies_to_errors_but_not_to_failed_queries)
{
    init_papi();
    OK(PAPI_set_opt(PAPI_DEBUG, &(PAPI_option_t){.debug = {PAPI_VERB_ECONT, record_error}}));
    EXPECT_CODE(PAPI_query_named_event("no-such-event"), PAPI_ENOEVNT);
    ck_assert_int_eq(reported_error, 0);
    EXPECT_CODE(PAPI_start(12345), PAPI_ENOEVST);
    ck_assert_int_eq(reported_error, PAPI_ENOEVST);
    EXPECT_CODE(PAPI_set_debug(3), PAPI_EINVAL);

    pid_t child = fork();
    if (child == 0) {
        if (!freopen("/dev/null", "w", stderr))
            _exit(EXIT_FAILURE);
        PAPI_set_opt(PAPI_DEBUG, &(PAPI_option_t){.debug = {PAPI_VERB_ESTOP, nullptr}});
        PAPI_start(12345);
        _exit(0);
    }
    expect_exit(child, -PAPI_ENOEVST);
}

TEST(a_disabled_component_counts_nothing_until_shutdown)
{
    EXPECT_CODE(PAPI_disable_component_by_name("cuda"), PAPI_ENOCMP);
    OK(PAPI_disable_component(0));

    int set = create_set(nullptr);
    ck_assert_int_ne(PAPI_get_component_info(0)->disabled, 0);
    EXPECT_CODE(PAPI_add_named_event(set, "task-clock"), PAPI_ECMP_DISABLED);
    EXPECT_CODE(PAPI_query_named_event("task-clock"), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_disable_component(0), PAPI_ENOINIT);
    PAPI_shutdown();

    create_set("task-clock");
    const PAPI_component_info_t *info = PAPI_get_component_info(0);
    ck_assert_int_eq(info->disabled, 0);
    ck_assert_int_eq(info->partially_disabled, !have_pmu());
    ck_assert_int_eq(info->num_cntrs > 0, have_pmu());
    ck_assert_int_eq(PAPI_get_component_index(info->name), 0);
    ck_assert_ptr_null(PAPI_get_component_info(PAPI_num_components()));
}
