/* At -O2, GCC folds the identical bodies of the parallel region and of the task into one function.
 * The program prints how often that body ran, which must be 2 + 10. */
#include <stdio.h>

static int call_count;

[[gnu::noinline]] static void count_call(void)
{
    __atomic_add_fetch(&call_count, 1, __ATOMIC_RELAXED);
}

int main(void)
{
#pragma omp parallel num_threads(2)
    count_call();
    for (int i = 0; i < 10; i++) {
#pragma omp task
        count_call();
    }
#pragma omp taskwait
    printf("%d\n", call_count);
    return 0;
}
