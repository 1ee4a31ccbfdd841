/* Loads the module, switches between its users, and calls its ioctls without the library. */
#ifndef PMC_TESTS_KMOD_FIXTURE_H
#define PMC_TESTS_KMOD_FIXTURE_H

#include "kmod/module/pmcapi_ioctl.h"
#include "support/support.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/types.h>
#include <unistd.h>

enum { MEMBER_UID = 1000, OTHER_MEMBER_UID = 1001, NON_MEMBER_UID = 1002, DEVICE_GID = 700 };

constexpr unsigned ALL_GRANTS =
    PMCAPI_GRANT_CPU_WIDE | PMCAPI_GRANT_UNCORE | PMCAPI_GRANT_KERNEL_MODE | PMCAPI_GRANT_ENERGY;

#define EXPECT_ERRNO(call, error)                                                             \
    do {                                                                                      \
        int errno_ = (call) < 0 ? errno : 0;                                                  \
        EXPECT(errno_ == (error), "%s returned \"%s\", expected %s", #call, strerror(errno_), \
               #error);                                                                       \
    } while (0)

#define EXPECT_SUCCESS(call) EXPECT_ERRNO(call, 0)

/* These return -1 and set errno on failure. `name` is that of a file in /modules, without ".ko". */
int load_module(const char *name, const char *parameters);
int unload_module(const char *name);

/* Reloads pmcapi.ko, gives DEVICE_GID access to the device as the udev rule would, brings all CPUs
 * online, and sets perf_event_paranoid to 3. Fails the test unless it runs as root in a guest and
 * the module loads. */
void install_module(const char *parameters);

/* Loads the mock PMUs if necessary, and returns the perf type of the PMU `name`. */
uint32_t get_pmu_type(const char *name);

/* Irreversible. Every user except NON_MEMBER_UID is in the group DEVICE_GID. */
void switch_user(uid_t user);

/* These run `child_main` in a child process. A failure in the child fails the test. */
pid_t start_child(void (*child_main)(void));
void wait_for_child(pid_t child);
void run_child(void (*child_main)(void));

void write_file(const char *path, const char *string);
long read_number(const char *path);

/* Call these as root. The descriptors stay writable after switch_user(). */
int open_parameter(const char *name);
int open_cpu_online_file(int cpu);
void write_string(int file, const char *string);

/* QEMU counts instructions exactly only while a single CPU is online. */
void offline_other_cpus(void);

/* How many `instructions` events the PMU can count at once, according to perf_event_open(). Call it
 * as root, with no counter open. */
constexpr int MAX_PMU_COUNTERS = 15;
int count_free_counters(void);

/* The topology of tests/kmod/guests: two sockets of two cores. */
bool have_four_cpus(void);

void expect_untainted_kernel(void);

/* Runs tests/kmod/worker, or a copy of it at `program`, and returns its exit status. */
int run_worker(const char *program, const char *command, int number);
const char *get_worker_path(void);

extern const struct pmcapi_event page_faults, task_clock, instructions;

int open_device(void);
int add_counter(int device, struct pmcapi_event event, int tid, int cpu, unsigned flags,
                unsigned slot);
/* For a set whose only slot is 0. */
struct pmcapi_sample read_counter(int device);
void cause_page_faults(size_t count);

#endif
