/* Splits one reading of a set by thread or by topology object. evaluate.c does the arithmetic; this
 * file decides which part each counter belongs to. */
#include "scope/detail.h"

#include "set/set.h"

#include "util/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_PART = -1 };

struct part {
    struct pmc_object object;
    char name[sizeof "tid:2147483647"];
    char command[COMMAND_SIZE];
};

struct pmc_breakdown {
    size_t part_count, event_count;
    struct part *parts;
    struct pmc_value *values; /* event_count values for each part */
};

struct split {
    enum pmc_level level;
    const struct scope *scope;
    const struct topology *topology; /* null when splitting by thread */
    struct thread_list threads;      /* those that have a counter */
    size_t last_thread;              /* index of the last successful lookup */
    size_t bucket_count;             /* threads, or topology objects of the level */
    long *part_of_bucket;
    int error;

    /* The cached result of divides_packages() for the last PMU. */
    const struct counter_descriptor *known_pmu;
    bool divides;

    pmc_breakdown *result;
};

/* Whether a package PMU has a unit in each object of the level, as an L3 PMU has in each L3. The
 * energy of a socket must not be attributed to the core that happens to read it. */
static bool divides_packages(const struct split *split, const struct counter_descriptor *descriptor)
{
    const struct topology_level *level = &split->topology->levels[split->level];
    const struct topology_level *sockets = &split->topology->levels[PMC_LEVEL_SOCKET];

    for (size_t i = 0; i < level->count; i++) {
        hwloc_const_bitmap_t cpus = level->entries[i].cpus;
        int socket =
            pmc__topology_find_index(split->topology, PMC_LEVEL_SOCKET, hwloc_bitmap_first(cpus));
        bool whole = socket >= 0 && hwloc_bitmap_isincluded(sockets->entries[socket].cpus, cpus);

        if (!whole && !(descriptor->cpus && hwloc_bitmap_intersects(cpus, descriptor->cpus)))
            return false;
    }
    return true;
}

static long get_core_type_bucket(const struct split *split,
                                 const struct counter_descriptor *descriptor)
{
    const struct topology_level *types = &split->topology->levels[PMC_LEVEL_CORE_TYPE];

    if (!descriptor->core_type)
        return types->count == 1 ? 0 : NO_PART;
    for (size_t i = 0; i < types->count; i++)
        if (strcmp(types->entries[i].object.name, descriptor->core_type) == 0)
            return (long)i;
    return NO_PART;
}

/* Counters are sorted by thread, so the binary search is rarely needed. */
static struct thread *find_thread(struct split *split, pid_t tid)
{
    const struct thread_list *threads = &split->threads;

    for (size_t i = split->last_thread; i < threads->count && i <= split->last_thread + 1; i++)
        if (threads->items[i].tid == tid)
            return &threads->items[split->last_thread = i];
    struct thread *thread = pmc__thread_list_find(threads, tid);
    if (thread)
        split->last_thread = (size_t)(thread - threads->items);
    return thread;
}

static bool covers_several_threads(const struct counter_descriptor *descriptor)
{
    return descriptor->class->event_flags &
           (PMC_EVENT_PER_PROCESS | PMC_EVENT_PER_DEVICE | PMC_EVENT_PER_HOST);
}

static long get_bucket(struct split *split, const struct target *target,
                       const struct counter_descriptor *descriptor)
{
    if (covers_several_threads(descriptor))
        return NO_PART;
    if (split->level == PMC_LEVEL_THREAD) {
        const struct thread *thread = find_thread(split, target->tid);
        return thread ? thread - split->threads.items : NO_PART;
    }
    if (descriptor->class->domain == DOMAIN_PACKAGE) {
        if (descriptor != split->known_pmu)
            split->divides = divides_packages(split, descriptor);
        split->known_pmu = descriptor;
        if (!split->divides)
            return NO_PART;
    }
    if (split->level == PMC_LEVEL_CORE_TYPE && target->cpu < 0)
        return get_core_type_bucket(split, descriptor);
    return pmc__topology_find_index(split->topology, split->level, target->cpu);
}

/* The scope's own list may lack a thread that has exited since the attach. */
static void record_thread(struct split *split, const struct operand *operand)
{
    const struct target *target = operand->target;
    struct thread_list *seen = &split->threads;
    struct thread thread = {
        .pid = target->pid, .tid = target->tid, .with_descendants = target->inherit};
    bool is_last = seen->count == 0 || seen->items[seen->count - 1].tid < target->tid;

    if (target->tid < 0 || covers_several_threads(&operand->counter->descriptor) || split->error ||
        (!is_last && find_thread(split, target->tid)))
        return;
    split->error = pmc__thread_list_append(seen, thread);
    if (!is_last)
        pmc__thread_list_sort(seen);
}

static void record_bucket(struct split *split, const struct operand *operand)
{
    long bucket = get_bucket(split, operand->target, &operand->counter->descriptor);

    if (bucket >= 0)
        split->part_of_bucket[bucket] = 0;
}

static long get_part_index(const struct target *target, const struct counter_descriptor *descriptor,
                           void *context)
{
    struct split *split = context;
    long bucket = get_bucket(split, target, descriptor);

    return bucket < 0 ? NO_PART : split->part_of_bucket[bucket];
}

static void visit_counters(const pmc_set *set, struct split *split,
                           void (*visit)(struct split *, const struct operand *))
{
    for (size_t event = 0; event < pmc_set_size(set); event++) {
        const struct set_event *set_event = pmc__set_get_event(set, event);
        for (size_t i = 0; i < set_event->operand_count; i++)
            if (!set_event->operands[i].counter->aggregate_only)
                visit(split, &set_event->operands[i]);
    }
}

/* No event can be split, so this reports the reason for the first one. */
static int fail_unsplittable(const pmc_set *set, const struct split *split)
{
    const struct pmc_event_info *event = pmc_set_event(set, 0);
    const char *level = pmc_level_name(split->level);
    const struct scope *scope = split->scope;

    if (split->topology && split->bucket_count == 0)
        return pmc__fail(PMC_EINVAL, "this machine has no %s to split by", level);
    if (split->level == PMC_LEVEL_THREAD && scope->kind == SCOPE_CPUS)
        return pmc__fail(PMC_EINVAL, "the scope %.60s counts CPUs, and cannot be split by thread",
                         scope->spec);
    if (event->flags & PMC_EVENT_PER_PACKAGE)
        return pmc__fail(PMC_EINVAL, "%s counts a whole package, and cannot be split by %s",
                         event->name, level);
    if (split->topology && !scope->by_cpu && scope->kind != SCOPE_CPUS)
        return pmc__fail(PMC_EINVAL,
                         "to split the scope %.60s by %s, create the set with PMC_BY_CPU",
                         scope->spec, level);
    return pmc__fail(PMC_EINVAL,
                     "%s cannot be split by %s: its source here, %s, gives only the total",
                     event->name, level, event->component);
}

/* Numbers the buckets that have a counter. */
static int find_parts(const pmc_set *set, struct split *split)
{
    if (split->topology) {
        split->bucket_count = split->topology->levels[split->level].count;
    } else {
        visit_counters(set, split, record_thread);
        split->bucket_count = split->threads.count;
    }
    split->part_of_bucket = calloc(split->bucket_count + 1, sizeof *split->part_of_bucket);
    if (split->error || !split->part_of_bucket)
        return pmc__fail_memory();
    for (size_t i = 0; i < split->bucket_count; i++)
        split->part_of_bucket[i] = NO_PART;
    visit_counters(set, split, record_bucket);
    for (size_t i = 0; i < split->bucket_count; i++)
        if (split->part_of_bucket[i] != NO_PART)
            split->part_of_bucket[i] = (long)split->result->part_count++;
    return split->result->part_count > 0 ? 0 : fail_unsplittable(set, split);
}

static void describe_thread(struct part *part, struct thread thread, const struct scope *scope)
{
    struct thread *listed = pmc__thread_list_find(&scope->detail->threads, thread.tid);

    if (listed)
        pmc__thread_get_name(listed, part->command);
    snprintf(part->name, sizeof part->name, "tid:%d", thread.tid);
    part->object = (struct pmc_object){
        .level = PMC_LEVEL_THREAD,
        .id = thread.tid,
        .os_id = thread.pid,
        .flags = thread.with_descendants ? PMC_OBJECT_DESCENDANTS : 0,
        .name = thread.tid                    ? part->name
                : scope->kind == SCOPE_THREAD ? "thread"
                                              : "commands",
        .command = part->command,
        .cpus = "",
    };
}

static void describe_parts(const struct split *split)
{
    for (size_t i = 0; i < split->bucket_count; i++) {
        if (split->part_of_bucket[i] == NO_PART)
            continue;
        struct part *part = &split->result->parts[split->part_of_bucket[i]];
        if (split->topology)
            part->object = split->topology->levels[split->level].entries[i].object;
        else
            describe_thread(part, split->threads.items[i], split->scope);
    }
}

static int fill_parts(const pmc_set *set, const struct interval *interval, struct split *split)
{
    pmc_breakdown *result = split->result;
    struct accumulator *accumulators = calloc(result->part_count, sizeof *accumulators);

    result->parts = calloc(result->part_count, sizeof *result->parts);
    result->values = calloc(result->part_count, result->event_count * sizeof *result->values);
    if (!accumulators || !result->parts || !result->values) {
        free(accumulators);
        return pmc__fail_memory();
    }
    describe_parts(split);
    for (size_t event = 0; event < result->event_count; event++) {
        const struct set_event *set_event = pmc__set_get_event(set, event);

        /* While another thread resets the set there is no reading, and every count is zero. */
        for (size_t part = 0; part < result->part_count; part++)
            accumulators[part] =
                (struct accumulator){.statuses = interval->to ? 0 : get_status_bit(PMC_EXACT)};
        pmc__set_event_accumulate(set_event, interval, get_part_index, split, accumulators);
        for (size_t part = 0; part < result->part_count; part++)
            result->values[part * result->event_count + event] =
                pmc__set_event_finish(set_event, &accumulators[part]);
    }
    free(accumulators);
    return 0;
}

struct request {
    enum pmc_level level;
    pmc_breakdown *result;
};

/* May be called again, if the set was reset meanwhile. */
static int split_interval(const pmc_set *set, const struct interval *interval, void *context)
{
    struct request *request = context;
    struct split split = {.level = request->level, .scope = pmc__set_get_scope(set)};

    if (pmc_set_size(set) == 0)
        return pmc__fail_static(PMC_ESTATE, "the set has no events to split");
    pmc_breakdown_destroy(request->result);
    request->result = split.result = calloc(1, sizeof *split.result);
    if (!split.result)
        return pmc__fail_memory();
    split.result->event_count = pmc_set_size(set);

    int error = 0;
    if (split.level != PMC_LEVEL_THREAD)
        error = pmc__scope_get_topology(split.scope, &split.topology);
    if (!error)
        error = find_parts(set, &split);
    if (!error)
        error = fill_parts(set, interval, &split);
    free(split.part_of_bucket);
    free(split.threads.items);
    return error;
}

static int check_request(const char *function, enum pmc_level level, pmc_breakdown **breakdown)
{
    if (!breakdown)
        return pmc__fail(PMC_EINVAL, "%s: argument 'breakdown' is NULL", function);
    *breakdown = nullptr;
    return pmc_level_name(level)
               ? 0
               : pmc__fail(PMC_EINVAL, "%s: level is %d, which is not a level of enum pmc_level",
                           function, (int)level);
}

static int forward_result(const struct request *request, int error, pmc_breakdown **breakdown)
{
    if (error)
        pmc_breakdown_destroy(request->result);
    else
        *breakdown = request->result;
    return error;
}

int pmc_set_breakdown(pmc_set *set, enum pmc_level level, pmc_breakdown **breakdown)
{
    struct request request = {.level = level};
    int error = check_request(__func__, level, breakdown) ?: CHECK_SET("pmc_set_breakdown", set);

    if (!error)
        error = pmc__set_with_interval(set, split_interval, &request);
    return forward_result(&request, error, breakdown);
}

int pmc_snapshot_breakdown(const pmc_snapshot *from, const pmc_snapshot *to, enum pmc_level level,
                           pmc_breakdown **breakdown)
{
    struct request request = {.level = level};
    const pmc_set *set = nullptr;
    struct interval interval;
    int error = check_request(__func__, level, breakdown);

    if (!error)
        error = pmc__snapshot_interval(from, to, &set, &interval);
    if (!error)
        error = split_interval(set, &interval, &request);
    return forward_result(&request, error, breakdown);
}

void pmc_breakdown_destroy(pmc_breakdown *breakdown)
{
    if (!breakdown)
        return;
    free(breakdown->parts);
    free(breakdown->values);
    free(breakdown);
}

size_t pmc_breakdown_size(const pmc_breakdown *breakdown)
{
    return breakdown ? breakdown->part_count : 0;
}

const struct pmc_object *pmc_breakdown_object(const pmc_breakdown *breakdown, size_t part)
{
    return part < pmc_breakdown_size(breakdown) ? &breakdown->parts[part].object : nullptr;
}

const struct pmc_value *pmc_breakdown_values(const pmc_breakdown *breakdown, size_t part)
{
    return part < pmc_breakdown_size(breakdown) ? &breakdown->values[part * breakdown->event_count]
                                                : nullptr;
}
