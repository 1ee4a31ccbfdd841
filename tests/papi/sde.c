/* The counters of sde_lib.h. */
#include "helpers.h"

#include <papi/sde_lib.h>

static void *add_seven(void *counter)
{
    OK(papi_sde_inc_counter(counter, 7));
    return nullptr;
}

TEST(a_created_counter_sums_all_threads)
{
    int set = create_set("sde:::My Solver::cells"); /* before the library declares it */
    papi_handle_t library = papi_sde_init("My Solver");
    void *counter;
    long long values[2];

    OK(papi_sde_create_counter(library, "cells", PAPI_SDE_DELTA, &counter));
    ck_assert_ptr_eq(papi_sde_get_counter_handle(library, "cells"), counter);
    OK(papi_sde_inc_counter(counter, 1000));
    OK(PAPI_start(set));
    OK(papi_sde_inc_counter(counter, 30));
    EXPECT_CODE(papi_sde_inc_counter(counter, -1), SDE_EINVAL);
    run_in_thread(add_seven, counter);
    OK(PAPI_stop(set, values));
    ck_assert_int_eq(values[0], 37);

    /* With an event of another component, the set counts its own thread. */
    OK(PAPI_add_named_event(set, "perf::PAGE-FAULTS"));
    OK(PAPI_start(set));
    add_seven(counter);
    run_in_thread(add_seven, counter);
    OK(PAPI_stop(set, values));
    ck_assert_int_eq(values[0], 7);
}

static long long get_double_of(void *variable)
{
    return 2LL * *(int *)variable;
}

TEST(registered_counters_are_deltas_or_levels)
{
    papi_sde_fptr_struct_t sde;
    long long total = 100, values[3];
    int level = 4;
    void *depth;

    POPULATE_SDE_FPTR_STRUCT(sde);
    papi_handle_t library = sde.init("queue");
    OK(sde.register_counter(library, "total", PAPI_SDE_DELTA, PAPI_SDE_long_long, &total));
    OK(sde.register_counter_cb(library, "level", PAPI_SDE_INSTANT, PAPI_SDE_int, get_double_of,
                               &level));
    OK(sde.create_counter(library, "depth", PAPI_SDE_INSTANT, &depth));
    int set = create_set("sde:::queue::total");
    OK(PAPI_add_named_event(set, "sde:::queue::level"));
    OK(PAPI_add_named_event(set, "sde:::queue::depth"));
    OK(sde.inc_counter(depth, 5));
    OK(PAPI_start(set));
    total += 11;
    level = 3;
    OK(sde.inc_counter(depth, -2));
    OK(PAPI_read(set, values));
    ck_assert(values[0] == 11 && values[1] == 6 && values[2] == 3);

    OK(sde.shutdown(library));
    total = level = 1;
    OK(sde.reset_counter(depth));
    OK(PAPI_read(set, values));
    ck_assert(values[0] == 11 && values[1] == 6 && values[2] == 0);

    OK(sde.register_counter(sde.init("queue"), "total", PAPI_SDE_DELTA, PAPI_SDE_long_long,
                            &total));
    OK(PAPI_stop(set, values));
    ck_assert_int_eq(values[0], 12);
}

TEST(only_supported_counters_are_enumerated_and_can_be_added)
{
    papi_handle_t library = papi_sde_init("mesh");
    double residual = 0;
    void *handle;
    int code = PAPI_NATIVE_MASK, set = create_set(nullptr);
    int component = PAPI_get_component_index("sde");
    PAPI_event_info_t info;

    EXPECT_CODE(papi_sde_register_counter(library, "residual", 0, PAPI_SDE_double, &residual),
                SDE_ECMP);
    EXPECT_CODE(papi_sde_create_recorder(library, "sizes", sizeof(int), nullptr, &handle),
                SDE_ECMP);
    EXPECT_CODE(papi_sde_create_counter(library, nullptr, 0, &handle), SDE_EINVAL);
    OK(papi_sde_create_counter(library, "faces", PAPI_SDE_DELTA, &handle));
    OK(papi_sde_describe_counter(library, "faces", "Faces visited"));
    EXPECT_CODE(PAPI_add_named_event(set, "sde:::mesh::residual"), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_add_named_event(set, "sde:::mesh::sizes:CNT"), PAPI_ENOEVNT);
    EXPECT_CONTAINS(capture_perror(), "recorders");

    OK(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, component));
    OK(PAPI_get_event_info(code, &info));
    ck_assert_str_eq(info.symbol, "sde:::mesh::faces");
    ck_assert_str_eq(info.long_descr, "Faces visited");
    EXPECT_CODE(PAPI_enum_cmp_event(&code, PAPI_ENUM_EVENTS, component), PAPI_ENOEVNT);
}

TEST(an_event_that_is_later_declared_as_unsupported_has_no_value)
{
    int set = create_set("sde:::mesh::residual");
    double residual = 1;
    long long value = 0;

    OK(PAPI_start(set));
    EXPECT_CODE(papi_sde_register_counter(papi_sde_init("mesh"), "residual", PAPI_SDE_INSTANT,
                                          PAPI_SDE_double, &residual),
                SDE_ECMP);
    EXPECT_CODE(PAPI_read(set, &value), PAPI_ECLOST);
    ck_assert_int_eq(value, -1);
    EXPECT_CONTAINS(capture_perror(), "floating-point");
}

TEST(an_event_that_is_later_declared_as_a_level_gives_the_level)
{
    int set = create_set("sde:::queue::level"), level = 40;
    long long value = 0;

    OK(papi_sde_register_counter(papi_sde_init("queue"), "level", PAPI_SDE_INSTANT, PAPI_SDE_int,
                                 &level));
    OK(PAPI_start(set));
    level = 30;
    OK(PAPI_stop(set, &value));
    ck_assert_int_eq(value, 30);
}
