/* A program that measures its own malloc(), which the library calls too. */
#include <pmcapi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

extern void *__libc_malloc(size_t size);

static _Thread_local volatile int is_measuring;

void *malloc(size_t size)
{
    if (!is_measuring)
        return __libc_malloc(size);
    pmc_region_begin("malloc");
    void *memory = __libc_malloc(size);
    pmc_region_end("malloc");
    return memory;
}

static void *allocate_in_regions(void *unused)
{
    char name[16];

    is_measuring = 1;
    for (int i = 0; i < 100; i++) {
        void *volatile memory = malloc(1);
        free(memory);
        snprintf(name, sizeof name, "%d", i);
        pmc_region_begin(name);
        pmc_region_end(name);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, allocate_in_regions, NULL);
    pthread_join(thread, NULL);
    allocate_in_regions(NULL);
}
