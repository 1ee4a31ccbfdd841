/* Determines what this user can count on this machine, by opening counters. */
#include "component/component.h"
#include "definitions/cpu.h"
#include "topology/core_types.h"
#include "topology/cpuinfo.h"
#include "util/compiler.h"
#include "util/error.h"
#include "util/pack.h"
#include "util/sysfs.h"

#include <pmcapi/set.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPUFREQ "/sys/devices/system/cpu/cpu0/cpufreq/"

enum {
    COUNTER_LIMIT = 64,
    KHZ_PER_MHZ = 1000,
    PROBLEM_COUNT = 4,
    CPU_STRING_COUNT = 4,
    LIST_SIZE = 1024
};

struct description {
    struct pmc_machine machine;
    struct pmc_component_state components[COMPONENT_LIMIT];
};

/* The description while it is built, with buffers for its strings. */
struct probe_context {
    struct description description;
    int error; /* a transient failure, which does not describe the machine */
    struct cpuinfo cpu;
    char pmus[LIST_SIZE];
    char presets[LIST_SIZE];
    size_t string_count;
    char strings[PROBLEM_COUNT + COMPONENT_LIMIT][MESSAGE_SIZE];
};

/* Returns null if `result` is 0. Otherwise returns a copy of the last error, without the name of
 * the event that served as the probe. */
static const char *store_problem(struct probe_context *context, int result, const char *event)
{
    const char *message = pmc_last_error();
    size_t length = strlen(event);

    if (result == 0)
        return nullptr;
    if (result == PMC_ENOMEM || result == PMC_EFILES)
        context->error = result;
    if (strncmp(message, event, length) == 0 && strncmp(message + length, ": ", 2) == 0)
        message += length + 2;
    snprintf(context->strings[context->string_count], MESSAGE_SIZE, "%s", message);
    return context->strings[context->string_count++];
}

static const char *probe_event(struct probe_context *context, const char *event, const char *scope,
                               const char *component)
{
    struct pmc_set_opts opts = {.size = sizeof opts, .scope = scope, .component = component};
    pmc_set *set;

    if (context->error)
        return "";
    int result = pmc_set_create(&set, &opts);
    if (result == 0)
        result = pmc_set_add(set, event);
    pmc_set_destroy(set);
    return store_problem(context, result, event);
}

/* Finds the number of counters by adding one event repeatedly; each copy takes a counter. */
static void probe_hardware(struct probe_context *context)
{
    struct pmc_machine *machine = &context->description.machine;
    pmc_set *set;
    int result = pmc_set_create(&set, nullptr);

    if (result == 0)
        result = pmc_set_add(set, "cycles");
    machine->hardware_problem = store_problem(context, result, "cycles");
    bool reads_in_user_space = result == 0 && (pmc_set_event(set, 0)->flags & PMC_EVENT_NO_SYSCALL);
    while (result == 0 && pmc_set_size(set) < COUNTER_LIMIT)
        result = pmc_set_add(set, "instructions");
    if (result == PMC_ENOMEM || result == PMC_EFILES)
        context->error = result;
    machine->counters = (unsigned)pmc_set_size(set);
    pmc_set_destroy(set);

    if (machine->hardware_problem)
        machine->user_read_problem = machine->hardware_problem;
    else if (!reads_in_user_space) /* the fastest component explains why it was not used */
        machine->user_read_problem =
            probe_event(context, "cycles", nullptr, pmc__components[0]->name);
}

static void probe_privilege(struct probe_context *context)
{
    struct pmc_machine *machine = &context->description.machine;
    char scope[32];
    int cpu = sched_getcpu();

    snprintf(scope, sizeof scope, "cpu:%d", cpu < 0 ? 0 : cpu);
    machine->paranoid =
        (int)pmc__sysfs_read_number("/proc/sys/kernel/perf_event_paranoid", PMC_PARANOID_UNKNOWN);
    /* The kernel module counts software events in all modes even where it denies hardware ones. */
    machine->kernel_mode_problem = probe_event(
        context, machine->hardware_problem ? "page-faults:k" : "cycles:k", nullptr, nullptr);
    machine->cpu_scope_problem = probe_event(context, "task-clock", scope, nullptr);
}

static struct pmc_component_state probe_component(struct probe_context *context,
                                                  const struct component *component)
{
    const char *name = component->name;

    if (component->probe) {
        char *state = context->strings[context->string_count++];

        return (struct pmc_component_state){name, component->probe(state, MESSAGE_SIZE), state};
    }
    const char *problem = probe_event(context, "task-clock", nullptr, name);
    return (struct pmc_component_state){name, !problem, problem ? problem : "works"};
}

static void probe_components(struct probe_context *context)
{
    struct pmc_component_state *states = context->description.components;
    size_t count = 0;

    /* Adjacent entries of the registry with the same name are parts of one component. */
    for (size_t i = 0; pmc__components[i]; i++)
        if (i == 0 || strcmp(pmc__components[i]->name, pmc__components[i - 1]->name) != 0)
            states[count++] = probe_component(context, pmc__components[i]);
    context->description.machine.component_count = count;
}

static void append_to_list(char list[LIST_SIZE], const char *item)
{
    size_t length = strlen(list);

    if (item && *item)
        snprintf(list + length, LIST_SIZE - length, "%s%s", length ? ", " : "", item);
}

static void probe_cpu(struct probe_context *context)
{
    struct cpuinfo *cpu = &context->cpu;

    pmc__cpuinfo_read(cpu);
    for (size_t i = 0; i < pmc__get_core_type_count(); i++) {
        append_to_list(context->pmus, pmc__get_core_type(i)->name);
        append_to_list(context->presets, pmc__get_cpu(i).table->name);
    }
    long min_khz = pmc__sysfs_read_number(CPUFREQ "cpuinfo_min_freq", 0);
    long max_khz = pmc__sysfs_read_number(CPUFREQ "cpuinfo_max_freq", (long)cpu->mhz * KHZ_PER_MHZ);
    context->description.machine = (struct pmc_machine){
        .cpu_vendor = cpu->vendor,
        .cpu_name = cpu->name,
        .cpu_family = cpu->family,
        .cpu_model = cpu->model,
        .cpu_stepping = cpu->stepping,
        .min_mhz = (unsigned)(min_khz / KHZ_PER_MHZ),
        .max_mhz = (unsigned)(max_khz / KHZ_PER_MHZ),
        .is_virtual = cpu->is_virtual,
        .pmus = context->pmus,
        .presets = context->presets,
    };
}

static int pack_description(struct pmc_machine **result, struct description *description)
{
    struct pmc_machine *machine = &description->machine;
    const char **strings[CPU_STRING_COUNT + PROBLEM_COUNT + COMPONENT_LIMIT] = {
        &machine->cpu_vendor,
        &machine->cpu_name,
        &machine->pmus,
        &machine->presets,
        &machine->hardware_problem,
        &machine->user_read_problem,
        &machine->kernel_mode_problem,
        &machine->cpu_scope_problem};

    for (size_t i = 0; i < COMPONENT_LIMIT; i++)
        strings[CPU_STRING_COUNT + PROBLEM_COUNT + i] = &description->components[i].state;
    struct description *copy =
        pmc__pack_strings(description, sizeof *description, strings, ARRAY_SIZE(strings));
    if (!copy)
        return pmc__fail_memory();
    copy->machine.components = copy->components;
    *result = &copy->machine;
    return 0;
}

int pmc_machine_describe(struct pmc_machine **machine)
{
    struct saved_error saved_error;

    if (!machine)
        return pmc__fail_static(PMC_EINVAL, "pmc_machine_describe: argument 'machine' is NULL");
    *machine = nullptr;
    struct probe_context *context = calloc(1, sizeof *context);
    if (!context)
        return pmc__fail_memory();

    pmc__save_error(&saved_error);
    probe_cpu(context);
    probe_hardware(context);
    probe_privilege(context);
    probe_components(context);
    int result = context->error ? context->error : pack_description(machine, &context->description);
    if (result == 0)
        pmc__restore_error(&saved_error);
    free(context);
    return result;
}

void pmc_machine_destroy(struct pmc_machine *machine)
{
    free(machine);
}
