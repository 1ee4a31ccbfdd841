/* An OpenMP program whose runtime needs DELAY_US to create a worker, which is then idle. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pmcapi.h>
#include <pthread.h>
#include <unistd.h>

enum { DELAY_US = 30000, IDLE_US = 150000 };

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
                   void *arg)
{
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");

    usleep(DELAY_US);
    return next(thread, attr, routine, arg);
}

static void run_team(const char *region, int thread_count)
{
    pmc_region_begin(region);
#pragma omp parallel num_threads(thread_count)
    usleep(1);
    pmc_region_end(region);
}

int main(void)
{
    run_team("one thread", 1);
    run_team("team", 2);
    usleep(IDLE_US);
    return 0;
}
