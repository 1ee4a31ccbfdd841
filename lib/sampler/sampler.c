#include "sampler/gaps.h"
#include "sampler/initial_records.h"
#include "sampler/options.h"
#include "sampler/record.h"
#include "sampler/streams.h"
#include "set/access.h"
#include "set/set.h"
#include "set/thread.h"
#include "util/error.h"
#include "util/options.h"

#include <pmcapi/scope.h>
#include <stdlib.h>
#include <string.h>

struct pmc_sampler {
    const uint64_t *process_key; /* equals `creator_key`, except in a forked child */
    uint64_t creator_key;
    struct event *event;
    struct streams streams;
    struct pmc_sampler_info info;
    enum { BETWEEN_BATCHES, IN_BATCH, IN_LAST_BATCH } phase;
    uint64_t
        reported_lost; /* from PERF_RECORD_LOST, which is written only when the ring has space */
    struct initial_record *initial_records, *next_initial_record;
    enum scope_kind scope_kind;
    unsigned prctl_count;  /* pmc__get_prctl_count() at the start */
    bool is_pmu_user;      /* registered with pmc__register_pmu_user() */
    unsigned coverage_gap; /* the PMC_GAP_ flag that explains a coverage below 1 */
    struct exec_tracker execs;
    char gap_reason[GAP_REASON_SIZE];
    struct pmc_record record;
    uint64_t words[MAX_RECORD_WORDS];
};

static bool is_in_forked_child(const pmc_sampler *sampler)
{
    return sampler->creator_key != *sampler->process_key;
}

static int check_sampler(const char *function, const pmc_sampler *sampler)
{
    if (!sampler)
        return pmc__fail(PMC_EINVAL, "%s: argument 'sampler' is NULL", function);
    if (is_in_forked_child(sampler))
        return pmc__fail(
            PMC_EFORKED,
            "%s: the sampler belongs to the parent process; destroy it and start a new one",
            function);
    return 0;
}

static void set_pmu_use(pmc_sampler *sampler, bool active)
{
    if (sampler->is_pmu_user != active && !is_in_forked_child(sampler))
        pmc__register_pmu_user(active);
    sampler->is_pmu_user = active;
}

static bool has_every_core_type(const struct event *event)
{
    const struct pmc_object *const *core_types;
    size_t count;

    if (!event->terms->descriptor.core_type)
        return true;
    bool has_all = pmc_topology_list(PMC_LEVEL_CORE_TYPE, &core_types, &count) == 0;
    for (size_t i = 0; has_all && i < count; i++) {
        has_all = false;
        for (size_t j = 0; j < event->term_count; j++)
            has_all |= strcmp(event->terms[j].descriptor.core_type ?: "", core_types[i]->name) == 0;
    }
    return has_all;
}

static int open_event(pmc_sampler *sampler, const struct event *event, struct scope *scope,
                      const struct pmc_sampler_opts *opts)
{
    int error = pmc__sampler_check_event(event, opts);

    if (!error)
        error = pmc__streams_open(&sampler->streams, event, scope, opts);
    if (!error)
        sampler->coverage_gap = scope->kind == SCOPE_CPUS || has_every_core_type(event)
                                    ? PMC_GAP_MULTIPLEXED
                                    : PMC_GAP_CORE_TYPE;
    if ((error == PMC_EUNAVAIL || error == PMC_EPERM) && event->fallback) {
        struct saved_error first_error;

        pmc__save_error(&first_error);
        if (open_event(sampler, event->fallback, scope, opts) == 0)
            return 0;
        pmc__restore_error(&first_error);
    }
    return error;
}

static int open_sampler(pmc_sampler *sampler, const struct pmc_sampler_opts *opts)
{
    struct streams *streams = &sampler->streams;
    struct scope scope = {};
    int error = pmc__sampler_resolve_event(&sampler->event, opts->event);

    if (!error)
        error = pmc__scope_parse(&scope, opts->scope, false);
    /* The kernel allows mmap() of an inherited event only if it is bound to a CPU. */
    if (!error && scope.is_inherited)
        error = pmc__scope_bind_to_cpus(&scope);
    sampler->scope_kind = scope.kind;
    sampler->prctl_count = pmc__get_prctl_count(scope.kind);
    if (!error)
        error = open_event(sampler, sampler->event, &scope, opts);
    pmc__scope_free(&scope);
    set_pmu_use(sampler, streams->is_hardware);
    if (!error)
        error = pmc__streams_enable(streams, true);
    /* This follows the enable, so a concurrent mapping is reported twice rather than missed. */
    if (!error && opts->flags & PMC_SAMPLE_TASKS)
        error = pmc__initial_records_create(&sampler->initial_records, streams);
    sampler->next_initial_record = sampler->initial_records;
    return error;
}

int pmc_sampler_start(pmc_sampler **sampler, const struct pmc_sampler_opts *opts)
{
    static const char *const mode_names[] = {"", "u", "k", "uk"};
    struct pmc_sampler_opts complete_opts;

    if (!sampler)
        return pmc__fail_static(PMC_EINVAL, "pmc_sampler_start: argument 'sampler' is NULL");
    *sampler = nullptr;
    int error = COPY_OPTIONS(&complete_opts, opts, flags);
    if (error)
        return error;
    error = pmc__sampler_complete_opts(&complete_opts);
    if (error)
        return pmc__fail(error, "pmc_sampler_start: %s", pmc_last_error());
    const uint64_t *process_key = pmc__get_process_key();
    pmc_sampler *created = process_key ? calloc(1, sizeof *created) : nullptr;
    if (!created)
        return pmc__fail_memory();
    created->process_key = process_key;
    created->creator_key = *process_key;
    error = open_sampler(created, &complete_opts);
    if (error) {
        pmc_sampler_destroy(created);
        return error;
    }
    created->info = (struct pmc_sampler_info){.event = created->event->name,
                                              .modes = mode_names[created->streams.modes],
                                              .unit = created->event->unit,
                                              .period = complete_opts.period,
                                              .frequency = complete_opts.frequency,
                                              .ring_bytes = created->streams.ring_bytes,
                                              .coverage = 1,
                                              .precision = created->streams.precision,
                                              .gap_reason = created->gap_reason};
    *sampler = created;
    return 0;
}

static void read_totals(pmc_sampler *sampler)
{
    if (sampler->phase == IN_LAST_BATCH)
        return;

    struct stream_totals totals = pmc__streams_read_totals(&sampler->streams);
    sampler->info.counted = totals.events;
    sampler->info.lost = totals.lost;
    sampler->info.coverage = totals.coverage;
    sampler->info.gaps = totals.coverage < 1 ? sampler->coverage_gap : 0;
    if (sampler->prctl_count != pmc__get_prctl_count(sampler->scope_kind))
        sampler->info.gaps |= PMC_GAP_PRCTL;
    if (sampler->streams.has_closed_fd || pmc__poller_get_fd(&sampler->streams.poller) < 0)
        sampler->info.gaps |= PMC_GAP_CLOSED;
}

static void begin_batch(pmc_sampler *sampler, bool is_last)
{
    pmc__rings_begin_batch(&sampler->streams.rings, is_last);
    sampler->phase = is_last ? IN_LAST_BATCH : IN_BATCH;
}

static int stop_sampling(pmc_sampler *sampler)
{
    int error = pmc__streams_enable(&sampler->streams, false);

    set_pmu_use(sampler, false);
    read_totals(sampler);
    begin_batch(sampler, true);
    return error;
}

int pmc_sampler_stop(pmc_sampler *sampler)
{
    int error = check_sampler(__func__, sampler);

    return error || sampler->phase == IN_LAST_BATCH ? error : stop_sampling(sampler);
}

void pmc_sampler_destroy(pmc_sampler *sampler)
{
    if (!sampler)
        return;
    pmc__streams_close(&sampler->streams, is_in_forked_child(sampler));
    set_pmu_use(sampler, false);
    free(sampler->execs.pending);
    pmc__initial_records_free(sampler->initial_records);
    pmc__event_free(sampler->event);
    free(sampler);
}

static void count_record(pmc_sampler *sampler)
{
    struct perf_event_header header;

    memcpy(&header, sampler->words, sizeof header);
    sampler->info.samples += header.type == PERF_RECORD_SAMPLE;
    sampler->info.throttled += header.type == PERF_RECORD_THROTTLE;
    if (header.type == PERF_RECORD_LOST) {
        sampler->reported_lost += sampler->words[2]; /* after the header and the event's ID */
        sampler->execs.pending_count = 0;            /* their mappings may be among the lost */
    }
}

static const struct pmc_record *read_next_record(pmc_sampler *sampler)
{
    if (sampler->phase == BETWEEN_BATCHES && pmc__streams_poll_live(&sampler->streams))
        begin_batch(sampler, false);
    else if (sampler->phase == BETWEEN_BATCHES)
        stop_sampling(sampler);
    while (pmc__rings_pop_record(&sampler->streams.rings, sampler->words)) {
        count_record(sampler);
        if (!pmc__record_decode(&sampler->streams.attr, sampler->words, &sampler->record))
            continue;
        /* The events of a CPU are not removed at an exec. */
        if (sampler->record.type != PMC_RECORD_SAMPLE && sampler->scope_kind != SCOPE_CPUS)
            pmc__exec_tracker_add_record(&sampler->execs, &sampler->record);
        return &sampler->record;
    }
    if (sampler->phase == IN_BATCH) {
        sampler->phase = BETWEEN_BATCHES;
        return nullptr;
    }
    sampler->record = (struct pmc_record){.size = RECORD_SIZE, .type = PMC_RECORD_END};
    return &sampler->record;
}

int pmc_sampler_next(pmc_sampler *sampler, const struct pmc_record **record)
{
    if (!record)
        return pmc__fail_static(PMC_EINVAL, "pmc_sampler_next: argument 'record' is NULL");
    *record = nullptr;
    int error = check_sampler(__func__, sampler);
    if (error)
        return error;
    if (sampler->next_initial_record) {
        *record = &sampler->next_initial_record->record;
        sampler->next_initial_record = sampler->next_initial_record->next;
    } else {
        *record = read_next_record(sampler);
    }
    return 0;
}

int pmc_sampler_fd(const pmc_sampler *sampler)
{
    return sampler ? pmc__poller_get_fd(&sampler->streams.poller) : -1;
}

const struct pmc_sampler_info *pmc_sampler_describe(pmc_sampler *sampler)
{
    if (!sampler)
        return nullptr;
    read_totals(sampler);
    if (sampler->info.lost < sampler->reported_lost)
        sampler->info.lost = sampler->reported_lost;
    /* Without PERF_FORMAT_LOST, dropped records are reported only with the next stored record. */
    if (sampler->phase == IN_LAST_BATCH && !(sampler->streams.attr.read_format & FORMAT_LOST) &&
        pmc__rings_were_full(&sampler->streams.rings))
        sampler->info.gaps |= PMC_GAP_FULL_RING;
    if (sampler->execs.has_detached)
        sampler->info.gaps |= PMC_GAP_EXEC;
    pmc__format_gap_reason(sampler->gap_reason, &sampler->info, &sampler->execs);
    return &sampler->info;
}
