/* The summary of the machine and of the permissions of this user. */
#include "pmc_avail/avail.h"

static const struct level {
    enum pmc_level level;
    const char *key, *label;
} levels[] = {
    {PMC_LEVEL_SOCKET, "sockets", "socket"}, {PMC_LEVEL_NUMA, "numa_nodes", "NUMA node"},
    {PMC_LEVEL_L3, "l3_caches", "L3 cache"}, {PMC_LEVEL_CORE, "cores", "core"},
    {PMC_LEVEL_CPU, "cpus", "CPU"},
};

/* Returns 0 if hwloc fails, because the events can be listed without the topology. */
static size_t count_objects(enum pmc_level level)
{
    const struct pmc_object *const *objects;
    size_t count;

    return pmc_topology_list(level, &objects, &count) == 0 ? count : 0;
}

static void print_topology(void)
{
    const struct pmc_object *const *types;
    char line[256] = "";
    size_t count;

    for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
        size_t length = strlen(line);

        count = count_objects(levels[i].level);
        if (count > 0)
            snprintf(line + length, sizeof line - length, "%s%zu %s%s", length ? ", " : "", count,
                     levels[i].label, count == 1 ? "" : "s");
    }
    print_field("Topology", "%s", *line ? line : pmc_last_error());
    if (pmc_topology_list(PMC_LEVEL_CORE_TYPE, &types, &count) == 0 && count > 1)
        for (size_t i = 0; i < count; i++)
            print_field(i == 0 ? "Core types" : "", "%s: CPUs %s", types[i]->name, types[i]->cpus);
}

static void print_counters(const struct pmc_machine *machine)
{
    if (machine->hardware_problem) {
        print_field("Counters", "none: %s", machine->hardware_problem);
        return;
    }
    print_field("Counters", "%u at once%s%s", machine->counters, *machine->pmus ? " on " : "",
                machine->pmus);
    print_field("Fast reads", "%s",
                machine->user_read_problem ? machine->user_read_problem
                                           : "hardware events read with no system call");
}

/* Returns `problem`, or "as above" if it equals *previous, so that one cause is printed once. */
static const char *abbreviate_repeat(const char **previous, const char *problem)
{
    bool repeated = *previous && strcmp(*previous, problem) == 0;

    *previous = problem;
    return repeated ? "as above" : problem;
}

static void print_access(const struct pmc_machine *machine)
{
    const char *previous = machine->hardware_problem;
    const char *kernel_problem = machine->kernel_mode_problem;
    const char *cpus = machine->cpu_scope_problem;

    if (machine->paranoid != PMC_PARANOID_UNKNOWN)
        print_field("Access", "perf_event_paranoid is %d", machine->paranoid);
    print_field("Kernel mode", "%s%s", kernel_problem ? "no: " : "yes",
                kernel_problem ? abbreviate_repeat(&previous, kernel_problem) : "");
    print_field("Whole CPUs", "%s%s", cpus ? "no: " : "yes",
                cpus ? abbreviate_repeat(&previous, cpus) : "");
    for (size_t i = 0; i < machine->component_count; i++)
        print_field(i == 0 ? "Components" : "", "%s: %s", machine->components[i].name,
                    machine->components[i].works
                        ? machine->components[i].state
                        : abbreviate_repeat(&previous, machine->components[i].state));
}

void print_machine_summary(void)
{
    struct pmc_machine *machine;

    tool_check(pmc_machine_describe(&machine));
    print_field("CPU", "%s%s", *machine->cpu_name ? machine->cpu_name : "unknown",
                machine->is_virtual ? ", in a virtual machine" : "");
    print_topology();
    print_field("Presets", "%s",
                *machine->presets ? machine->presets
                                  : "no table for this CPU; the kernel's generic events are used");
    print_counters(machine);
    print_access(machine);
    putchar('\n');
    pmc_machine_destroy(machine);
}

static void write_capability_json(struct json_writer *json, const char *key, const char *problem)
{
    pmc__json_begin_object(json, key);
    write_availability_json(json, problem);
    pmc__json_end_object(json);
}

static void write_cpu_json(struct json_writer *json, const struct pmc_machine *machine)
{
    pmc__json_begin_object(json, "cpu");
    pmc__json_put_string(json, "vendor", machine->cpu_vendor);
    pmc__json_put_string(json, "name", machine->cpu_name);
    pmc__json_put_uint(json, "family", machine->cpu_family);
    pmc__json_put_uint(json, "model", machine->cpu_model);
    pmc__json_put_uint(json, "stepping", machine->cpu_stepping);
    pmc__json_put_bool(json, "virtual", machine->is_virtual);
    pmc__json_put_string(json, "pmus", machine->pmus);
    pmc__json_put_string(json, "presets", machine->presets);
    pmc__json_end_object(json);
}

void write_machine_json(struct json_writer *json)
{
    struct pmc_machine *machine;

    tool_check(pmc_machine_describe(&machine));
    pmc__json_begin_object(json, "machine");
    write_cpu_json(json, machine);
    pmc__json_begin_object(json, "topology");
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        pmc__json_put_uint(json, levels[i].key, count_objects(levels[i].level));
    pmc__json_end_object(json);
    pmc__json_put_uint(json, "counters", machine->counters);
    if (machine->paranoid == PMC_PARANOID_UNKNOWN)
        pmc__json_put_null(json, "paranoid");
    else
        pmc__json_put_int(json, "paranoid", machine->paranoid);
    write_capability_json(json, "hardware", machine->hardware_problem);
    write_capability_json(json, "user_reads", machine->user_read_problem);
    write_capability_json(json, "kernel_mode", machine->kernel_mode_problem);
    write_capability_json(json, "cpu_scopes", machine->cpu_scope_problem);
    pmc__json_begin_array(json, "components");
    for (size_t i = 0; i < machine->component_count; i++) {
        pmc__json_begin_object(json, nullptr);
        pmc__json_put_string(json, "name", machine->components[i].name);
        pmc__json_put_bool(json, "available", machine->components[i].works);
        pmc__json_put_string(json, "state", machine->components[i].state);
        pmc__json_end_object(json);
    }
    pmc__json_end_array(json);
    pmc__json_end_object(json);
    pmc_machine_destroy(machine);
}
