/* Helpers for the scope tests: sets, breakdowns, worker threads and fake machines. */
#ifndef PMC_TESTS_SCOPE_COMMON_H
#define PMC_TESTS_SCOPE_COMMON_H

#include "support/support.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each work unit causes PAGES faults. Creating and joining threads adds less than one unit, so a
 * unit that is counted twice or missed is detected. */
#define PAGES ((size_t)(SANITIZER_ENABLED ? 6000 : 400))
#define EXPECT_WORK_UNITS(faults, unit_count) \
    EXPECT_RANGE(faults, (size_t)(unit_count) * PAGES, ((double)(unit_count) + 0.75) * PAGES)

void run_work_unit(void);

/* The result is valid until the next call. */
[[gnu::format(printf, 1, 2)]] const char *format_string(const char *format, ...);

int try_create_set(pmc_set **set, const char *scope, unsigned flags);
pmc_set *create_set(const char *scope, unsigned flags, const char *events);
pmc_set *start_set(const char *scope, unsigned flags, const char *events);

/* Returns the total of the first event, with any status. */
struct pmc_value read_total(pmc_set *set);
pmc_breakdown *create_breakdown(pmc_set *set, enum pmc_level level);
struct pmc_value get_part_value(const pmc_breakdown *parts, const char *name, size_t event);

/* Checks a stopped set, for every event that `level` can split. */
void expect_parts_add_up(pmc_set *set, enum pmc_level level);

/* A thread that sleeps until it is given a job. */
struct worker {
    pthread_t thread;
    pid_t tid;
    sem_t requested, done;
    void (*job)(void);
};

void worker_start(struct worker *worker);
void worker_run(struct worker *worker, void (*job)(void));
void worker_join(struct worker *worker);

void run_work_unit_in_thread(void);
void run_work_unit_in_child(void);
pid_t get_own_tid(void);

void skip_unless_cpu_scope(void);

/* Skips unless this thread can run on CPUs 0 to count - 1. Leaves it on CPU 0. */
void skip_unless_first_cpus(int count);

/* Makes the library see an empty sysfs, and the topology of hwloc's `synthetic` description or, if
 * that is null, of uneven.xml. Call it before the library has loaded the real topology. */
void create_fake_machine(const char *synthetic);

/* Writes a file of the fake sysfs in place, and creates its directories. */
void write_fake_file(const char *path, const char *text);
const char *get_fake_path(const char *path);

/* Adds a fake PMU that the kernel can open, because it has the type of the software events: its
 * event 0 counts nanoseconds and 2 page faults. `cpu_file` is "cpumask" or "cpus". */
void create_fake_pmu(const char *name, const char *cpu_file, const char *cpus);

#endif
