/* The program's own counters beside PAPI's libsde, and reads of the other sources beside one
 * pread() of their file. */
#include "bench.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pmcapi.h>

static pmc_counter *counter;
static pmc_set *set;
static uint64_t values[4];
static void *sde_counter;
static int (*sde_add)(void *counter, long long n);
static int peer_fd;
static char contents[4096];

BENCH_LOOP(add_to_counter, pmc_counter_add(counter, 1))
BENCH_LOOP(add_by_call, pmc_counter_add_call(counter, 1))
BENCH_LOOP(add_to_sde_counter, sde_add(sde_counter, 1))
BENCH_LOOP(read_set, pmc_set_read(set, values, 4))
BENCH_LOOP(read_file, if (pread(peer_fd, contents, sizeof contents, 0) < 0) abort())

static bool create_sde_counter(void)
{
    void *library = dlopen("libsde.so.1", RTLD_NOW);

    if (!library)
        return false;
    void *(*init)(const char *) = dlsym(library, "papi_sde_init");
    int (*create)(void *, const char *, int, void **) = dlsym(library, "papi_sde_create_counter");
    sde_add = dlsym(library, "papi_sde_inc_counter");
    return init && create && sde_add && create(init("bench"), "cells", 0, &sde_counter) == 0;
}

/* Skips events that this machine cannot count. `path` may be null. */
static void measure_read(const char *events, const char *path)
{
    char title[128];

    snprintf(title, sizeof title, "read %s", events);
    peer_fd = path ? open(path, O_RDONLY) : -1;
    if (pmc_set_create(&set, nullptr) == 0 && pmc_set_add(set, events) == 0 &&
        pmc_set_start(set) == 0)
        bench_compare(title, read_set, peer_fd >= 0 ? read_file : nullptr, 0);
    pmc_set_destroy(set);
    if (peer_fd >= 0)
        close(peer_fd);
}

int main(void)
{
    if (pmc_counter_create(&counter, "cells", nullptr) != 0)
        return fprintf(stderr, "%s\n", pmc_last_error()), 1;
    bench_print_header("libsde");
    bench_compare("pmc_counter_add", add_to_counter,
                  create_sde_counter() ? add_to_sde_counter : nullptr,
                  bench_counts_instructions() ? 0 : -2);
    bench_compare("pmc_counter_add_call", add_by_call, sde_counter ? add_to_sde_counter : nullptr,
                  0);
    printf("\n");
    bench_print_header("one pread");
    measure_read("app::cells", nullptr);
    measure_read("app::cells,task-clock", nullptr);
    measure_read("app::cells,cycles,instructions", nullptr);
    measure_read("io-read-bytes,io-write-bytes", "/proc/thread-self/io");
    measure_read("rss-bytes", "/proc/self/statm");
    measure_read("net::lo:rx-bytes,net::lo:tx-bytes", "/proc/net/dev");
    measure_read("energy-gpu", nullptr);
    return 0;
}
