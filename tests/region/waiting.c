/* The regions of pmc_region_begin_wait() and pmc_region_end_wait(). */
#include "fixture.h"

static const char send_name[] = "MPI_Send", barrier_name[] = "omp barrier";

static void run_steps_with_waits(void)
{
    EXPECT_CODE(pmc_region_begin_wait(nullptr, PMC_WAIT_MPI), PMC_EINVAL);
    EXPECT_CODE(pmc_region_begin_wait(send_name, 0), PMC_EINVAL);
    OK(pmc_region_start("all"));
    for (int i = 0; i < 3; i++) {
        OK(pmc_region_begin("step"));
        for (int k = 0; k <= i; k++) {
            OK(pmc_region_begin_wait(send_name, PMC_WAIT_MPI));
            OK(pmc_region_begin("callback"));
            usleep(1000);
            OK(pmc_region_end("callback"));
            OK(pmc_region_end_wait(send_name, 100, 7));
        }
        OK(pmc_region_begin_wait(barrier_name, PMC_WAIT_OPENMP));
        usleep(1000);
        OK(pmc_region_end_wait(barrier_name, 0, 0));
        OK(pmc_region_end("step"));
    }
    OK(pmc_region_stop("all"));
}

TEST_LOOP(waiting_and_bytes_add_to_the_enclosing_and_overlapping_regions, 2)
{
    run_in_child(_i ? "none" : "task-clock", run_steps_with_waits);
    const json_t *send = REGION("step", send_name), *barrier = REGION("step", barrier_name);
    const json_t *outer_regions[] = {REGION("step"), REGION("all")};
    long long wait_ns = get_integer(send, "self_ns") + get_integer(barrier, "wall_ns");

    ck_assert_str_eq(get_string(send, "kind"), "mpi");
    ck_assert_int_eq(get_integer(send, "calls"), 6);
    ck_assert_int_ge(get_integer(barrier, "wait_ns"), 2900000);
    for (int i = 0; i < COUNT_OF(outer_regions); i++) {
        /* Each sum of ticks is rounded to nanoseconds separately. */
        EXPECT_RANGE(get_integer(outer_regions[i], "wait_ns"), wait_ns - 2, wait_ns + 2);
        ck_assert_int_eq(get_integer(outer_regions[i], "sent_bytes"), 600);
        ck_assert_int_eq(get_integer(outer_regions[i], "received_bytes"), 42);
    }
}
