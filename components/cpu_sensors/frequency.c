/* The clock frequency of CPUs, from cpufreq. */
#include "component/plain.h"
#include "os/procfs.h"
#include "util/error.h"
#include "util/sysfs.h"

#include <sched.h>
#include <unistd.h>

#define FREQUENCY_FILE "/cpufreq/scaling_cur_freq"

enum : unsigned { HZ_PER_KHZ = 1000, MAX_CPUS = 8192, PATH_SIZE = 512 };

struct frequency_handle {
    char prefix[PATH_MAX]; /* of a CPU's directory */
    pid_t tid;             /* of a "thread" scope */
    int last_cpu;          /* where that thread last read it; accessed atomically */
    cpu_set_t affinity[MAX_CPUS / CPU_SETSIZE]; /* of any other scope of threads */
};

/* Returns 0 if the frequency is unknown. */
static uint64_t read_cpu_khz(const struct frequency_handle *frequency, int cpu)
{
    char path[PATH_SIZE], contents[32];
    uint64_t khz;

    if (cpu < 0 || strlen(frequency->prefix) + sizeof "4294967295" FREQUENCY_FILE > sizeof path)
        return 0;
    stpcpy(pmc__append_decimal(stpcpy(path, frequency->prefix), (unsigned)cpu), FREQUENCY_FILE);
    pmc__read_file(path, contents, sizeof contents);
    return pmc__parse_field(contents, 0, &khz) ? khz : 0;
}

static uint64_t read_khz(struct frequency_handle *frequency, enum scope_kind scope,
                         const struct target *target)
{
    uint64_t highest = 0;

    if (scope == SCOPE_CPUS)
        return read_cpu_khz(frequency, target->cpu);
    if (scope == SCOPE_THREAD) {
        if (frequency->tid == gettid())
            __atomic_store_n(&frequency->last_cpu, sched_getcpu(), __ATOMIC_RELAXED);
        return read_cpu_khz(frequency, __atomic_load_n(&frequency->last_cpu, __ATOMIC_RELAXED));
    }
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        uint64_t khz = CPU_ISSET_S(cpu, sizeof frequency->affinity, frequency->affinity)
                           ? read_cpu_khz(frequency, (int)cpu)
                           : 0;
        highest = khz > highest ? khz : highest;
    }
    return highest;
}

static int open_counter(void *handle, struct counter *counter)
{
    struct frequency_handle *frequency = handle;
    cpu_set_t affinity[MAX_CPUS / CPU_SETSIZE];

    pmc__sysfs_format_path(frequency->prefix, "/sys/devices/system/cpu/cpu");
    frequency->tid = gettid();
    if (counter->scope != SCOPE_CPUS) {
        counter->aggregate_only = counter->target_count > 1;
        for (size_t i = 0; i < counter->target_count; i++)
            if (sched_getaffinity(counter->targets[i].tid, sizeof affinity, affinity) == 0)
                CPU_OR_S(sizeof affinity, frequency->affinity, frequency->affinity, affinity);
    }
    if (counter->target_count > 0 && read_khz(frequency, counter->scope, counter->targets) == 0)
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: the kernel has no cpufreq driver for this CPU, as in most virtual "
                         "machines",
                         counter->name);
    return 0;
}

static struct raw_count read_counter(void *handle, const struct counter *counter,
                                     const struct target *target, struct plain_pass *pass)
{
    uint64_t khz = read_khz(handle, counter->scope, target);

    return make_plain_count(pass, khz * HZ_PER_KHZ, khz ? 0 : COUNT_LOST);
}

static const struct plain_ops ops = {sizeof(struct frequency_handle), open_counter, read_counter};
static const struct counter_class frequency_class =
    PLAIN_CLASS(ops, .event_flags = PMC_EVENT_GAUGE | PMC_EVENT_NOT_ADDITIVE);

static const struct plain_event events[] = {
    {"cpu-frequency", "Clock frequency of the thread's CPU, or the highest of the scope's CPUs",
     "Hz", &frequency_class, "cpufreq scaling_cur_freq"},
    {},
};

static const struct plain_names names = {events};

DEFINE_PLAIN_EVENT_SOURCE(event_source, names);
DEFINE_PLAIN_COMPONENT(pmc__frequency_component, ops, .name = "os", .event_source = &event_source);
