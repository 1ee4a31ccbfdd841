/* What a component counts, described by the properties that the core needs to know. */
#ifndef PMC_LIB_COMPONENT_DESCRIPTOR_H
#define PMC_LIB_COMPONENT_DESCRIPTOR_H

#include "scope/cpu_selector.h"

#include <stdint.h>

/* Privilege modes, as bits. MODE_DEFAULT leaves the choice to the component. */
enum : unsigned { MODE_DEFAULT = 0, MODE_USER = 1, MODE_KERNEL = 2, MODE_ALL = 3 };

struct counter_descriptor;
struct plain_ops;

/* The properties that a family of counters shares. A component defines its classes as constants and
 * recognises its descriptors by the class's address. The core reads only the fields. */
struct counter_class {
    enum counter_domain domain;
    unsigned default_modes;
    bool is_hardware;      /* it occupies a counter of a core's PMU */
    bool is_multiplexable; /* its PMU has a limited number of counters */
    bool disable_on_stop;  /* while enabled, it slows the thread or occupies a debug register */

    /* The bits of enum pmc_event_flag from PMC_EVENT_GAUGE on. A value of a whole host or device
     * has one target in any scope. For a device, the descriptor's `type` is its number on the host.
     */
    unsigned event_flags;
    /* Not 0 for a slow sensor. Its time running is the time at which its count was sampled. */
    uint64_t update_period_ns;
    const struct plain_ops *plain_ops; /* null unless it uses component/plain.h */

    /* Writes the encoding that pmc_event_describe() shows, in less than ENCODING_SIZE bytes.
     * Returns the end of the string. */
    char *(*format_encoding)(char *buffer, const struct counter_descriptor *descriptor);
};

enum { ENCODING_SIZE = 160 };

struct counter_descriptor {
    const struct counter_class *class;

    /* The encoding, which only the component interprets. The core compares it for equality, and
     * takes `type` to identify the PMU of a counter that is not hardware. */
    uint32_t type;
    uint32_t bp_type;
    uint64_t config, config1, config2;

    /* The CPUs on which it counts, or null for any. Valid for the life of the process. */
    const struct hwloc_bitmap_s *cpus;
    /* On a hybrid CPU, the name of the core PMU, with the same lifetime; otherwise null. */
    const char *core_type;
    struct cpu_selector selector; /* from ":cpu=N" */
    /* Intel's slots and top-down metrics: read() only, in a group of their own. The first term of
     * their event is slots, with weight 0 if necessary, because slots must lead the group. */
    bool topdown;
    bool kernel_only; /* a tracepoint that is never reached in user mode */
};

#endif
