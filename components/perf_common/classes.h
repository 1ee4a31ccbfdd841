/* The classes of the counters that perf_event_open() provides. The encoding in their descriptors is
 * that of struct perf_event_attr. */
#ifndef PMC_COMPONENTS_PERF_COMMON_CLASSES_H
#define PMC_COMPONENTS_PERF_COMMON_CLASSES_H

#include "component/descriptor.h"

#include <linux/perf_event.h>

enum perf_class_index : unsigned char {
    PERF_CLASS_CORE,       /* an event of a core's PMU */
    PERF_CLASS_SOFTWARE,   /* PERF_TYPE_SOFTWARE */
    PERF_CLASS_TRACEPOINT, /* PERF_TYPE_TRACEPOINT */
    PERF_CLASS_BREAKPOINT, /* PERF_TYPE_BREAKPOINT */
    PERF_CLASS_OTHER,      /* any other PMU that follows a task or a CPU, such as msr */
    PERF_CLASS_PACKAGE,    /* uncore and energy: opened once on each CPU of the PMU's cpumask */
    PERF_CLASS_COUNT,
};

extern const struct counter_class pmc__perf_classes[PERF_CLASS_COUNT];

#define PERF_CORE (&pmc__perf_classes[PERF_CLASS_CORE])
#define PERF_SOFTWARE (&pmc__perf_classes[PERF_CLASS_SOFTWARE])
#define PERF_TRACEPOINT (&pmc__perf_classes[PERF_CLASS_TRACEPOINT])
#define PERF_BREAKPOINT (&pmc__perf_classes[PERF_CLASS_BREAKPOINT])
#define PERF_OTHER (&pmc__perf_classes[PERF_CLASS_OTHER])
#define PERF_PACKAGE (&pmc__perf_classes[PERF_CLASS_PACKAGE])

static inline bool is_perf_event(const struct counter_descriptor *descriptor)
{
    return (uintptr_t)descriptor->class - (uintptr_t)pmc__perf_classes < sizeof pmc__perf_classes;
}

/* The event's PERF_COUNT_SW_ number, or PERF_COUNT_SW_MAX if it is not a software event. */
static inline uint64_t get_software_id(const struct counter_descriptor *descriptor)
{
    return descriptor->class == PERF_SOFTWARE ? descriptor->config : PERF_COUNT_SW_MAX;
}

/* It counts the time for which the thread is on a CPU. */
static inline bool is_clock_event(const struct counter_descriptor *descriptor)
{
    uint64_t id = get_software_id(descriptor);

    return id == PERF_COUNT_SW_TASK_CLOCK || id == PERF_COUNT_SW_CPU_CLOCK;
}

/* It changes only at a context switch. */
static inline bool is_scheduler_event(const struct counter_descriptor *descriptor)
{
    constexpr uint64_t cgroup_switches = 11; /* not in the headers of Linux before 5.13 */
    uint64_t id = get_software_id(descriptor);

    return descriptor->class == PERF_SOFTWARE &&
           (id == PERF_COUNT_SW_CONTEXT_SWITCHES || id == PERF_COUNT_SW_CPU_MIGRATIONS ||
            id == cgroup_switches);
}

static inline bool is_page_fault_event(const struct counter_descriptor *descriptor)
{
    uint64_t id = get_software_id(descriptor);

    return id == PERF_COUNT_SW_PAGE_FAULTS || id == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
           id == PERF_COUNT_SW_PAGE_FAULTS_MAJ;
}

#endif
