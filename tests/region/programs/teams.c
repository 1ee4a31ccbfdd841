/* An OpenMP program that does not use pmcapi. Each function has one parallel region, whose threads
 * cause 600 page faults in total. The printed sum shows that all the work was done. */
#include "touch.h"

#include <omp.h>
#include <stdio.h>

static int touched_page_count;

static void touch_and_count(int page_count)
{
    touch_pages(page_count);
#pragma omp atomic
    touched_page_count += page_count;
}

[[gnu::noinline]] static void run_unbalanced(int page_count)
{
#pragma omp parallel num_threads(3)
    {
#pragma omp for
        for (int i = 0; i < 3; i++)
            touch_and_count(page_count / 2 * (i + 1));
        touch_and_count(page_count / 2 * (omp_get_thread_num() + 1));
    }
    touch_and_count(1);
}

[[gnu::noinline]] static void run_dynamic_loop(int page_count)
{
#pragma omp parallel for schedule(dynamic) num_threads(3)
    for (int i = 0; i < 6; i++)
        touch_and_count(page_count);
    touch_and_count(1);
}

[[gnu::noinline]] static void run_runtime_loop(int page_count)
{
#pragma omp parallel for schedule(runtime) num_threads(3)
    for (int i = 0; i < 6; i++)
        touch_and_count(page_count);
    touch_and_count(1);
}

[[gnu::noinline]] static void run_sections(int page_count)
{
#pragma omp parallel sections num_threads(3)
    {
#pragma omp section
        touch_and_count(2 * page_count);
#pragma omp section
        touch_and_count(4 * page_count);
    }
    touch_and_count(1);
}

[[gnu::noinline]] static void run_tasks(int page_count)
{
#pragma omp parallel num_threads(3)
#pragma omp single nowait
    {
        for (int i = 0; i < 3; i++) {
#pragma omp task
            touch_and_count(page_count);
        }
#pragma omp taskloop nogroup
        for (int i = 0; i < 3; i++)
            touch_and_count(page_count);
    }
    touch_and_count(1);
}

[[gnu::noinline]] static void reduce_tasks(int page_count)
{
    int sum = 0;

#pragma omp parallel num_threads(3) reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        {
            touch_and_count(2 * page_count);
            sum++;
        }
    }
    touch_and_count(sum / 3);
}

[[gnu::noinline]] static void run_inner(int page_count)
{
#pragma omp parallel num_threads(2)
    touch_and_count(page_count);
    touch_and_count(0);
}

[[gnu::noinline]] static void run_nested(int page_count)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
    run_inner(page_count);
    touch_and_count(1);
}

[[gnu::noinline]] static void run_single_thread(int page_count)
{
#pragma omp parallel num_threads(1)
    touch_and_count(6 * page_count);
    touch_and_count(1);
}

int main(int argc, char **)
{
    int page_count = 100 * argc;

    run_unbalanced(page_count);
    usleep(300000); /* the idle time of the workers is outside all regions */
    run_dynamic_loop(page_count);
    run_runtime_loop(page_count);
    run_sections(page_count);
    run_tasks(page_count);
    reduce_tasks(page_count);
    run_nested(page_count);
    run_single_thread(page_count);
    printf("%d\n", touched_page_count);
    return 0;
}
