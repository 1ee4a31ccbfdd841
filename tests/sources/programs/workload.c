/* Regions with known counts. An argument is the number of child processes that also add. */
#include <fcntl.h>
#include <pmcapi.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 << 20 };

static pmc_counter *cells;

static void *update_cells(void *)
{
    char buffer[1000];
    int fd = open("/dev/zero", O_RDWR);

    for (int i = 0; i < 10; i++) {
        pmc_region_begin("update");
        pmc_counter_add(cells, 50);
        if (read(fd, buffer, 1000) != 1000 || write(fd, buffer, 30) != 30)
            abort();
        pmc_region_end("update");
    }
    close(fd);
    return nullptr;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    pmc_region_begin("main");
    if (pmc_counter_create(&cells, "cells", nullptr) != 0)
        abort();
    pthread_create(&thread, nullptr, update_cells, nullptr);
    update_cells(nullptr);
    pthread_join(thread, nullptr);
    pmc_region_end("main");

    for (int i = argc > 1 ? atoi(argv[1]) : 0; i > 0; i--) {
        if (fork() == 0) {
            pmc_counter_add(cells, 1);
            _exit(0);
        }
        int status;
        if (wait(&status) < 0 || status != 0)
            abort();
    }

    for (int i = 0; argc == 1 && i < 3; i++) {
        pmc_region_begin("allocate");
        void *block = mmap(nullptr, BLOCK_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        pmc_region_end("allocate");
        munmap(block, BLOCK_BYTES);
    }
    return 0;
}
