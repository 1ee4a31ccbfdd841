/* Renders and saves the report of the running process. All of it is async-signal-safe. */
#include "region/context.h"

#include <errno.h>

/* The kernel assigns increasing thread ids that wrap around. A sum of threads sorts last. */
static uint32_t get_creation_order(const struct thread *thread, const json_int_t *pid)
{
    return thread->joined ? UINT32_MAX : (uint32_t)(thread->tid - *pid);
}

static int compare_creation_order(const void *a, const void *b, void *pid)
{
    return COMPARE(get_creation_order(a, pid), get_creation_order(b, pid));
}

/* Renders `own_threads` and the listed exited threads, numbered in the order of their creation as
 * in OpenMP. */
static char *render_threads(struct region_context *context, const struct thread *own_threads,
                            size_t own_count, const struct process_state *state, size_t *length)
{
    struct process process = *get_process(context);
    size_t listed_count = process.thread_count, count = listed_count + own_count;
    struct thread *threads = pmc__heap_allocate(&context->heap, (count + 1) * sizeof *threads);
    struct report view = context->report;

    if (!threads)
        return nullptr;
    for (size_t i = 0; i < count; i++)
        threads[i] = i < listed_count ? process.threads[i] : own_threads[i - listed_count];
    pmc__heap_sort(threads, count, sizeof *threads, compare_creation_order, &process.pid);
    for (size_t i = 0; i < count; i++)
        threads[i].number = (json_int_t)i;
    process.threads = threads;
    process.thread_count = count;
    process.state = state;
    view.processes = &process;
    char *json = pmc__report_render(&view, length);
    pmc__heap_free(&context->heap, threads);
    return json;
}

char *pmc__render_report(struct region_context *context, enum run_end end, int signal,
                         size_t *length)
{
    size_t capacity = context->recorder_count + pmc__exited_get_max_unlisted(context), count = 0;
    struct thread *threads = pmc__heap_allocate(&context->heap, capacity * sizeof *threads);
    struct process_state state = {.notes = context->warnings,
                                  .note_count = context->warning_count,
                                  .end = end,
                                  .signal = signal};
    double ns_per_tick = pmc__context_get_ns_per_tick(context);
    bool ok = threads && pmc__exited_get_unlisted(context, threads, &count);

    /* Oldest first, so that the report lists regions in the order of the first thread. */
    for (auto recorder = TAILQ_FIRST(&context->recorders); ok && recorder;
         recorder = TAILQ_NEXT(recorder, link))
        ok = pmc__collect_tree(&context->report, recorder, ns_per_tick, &threads[count++]);
    pmc__measure_process_times(context, &state);
    char *json = ok ? render_threads(context, threads, count, &state, length) : nullptr;
    while (count--)
        pmc__heap_free(&context->heap, threads[count].rows);
    pmc__heap_free(&context->heap, threads);
    return json;
}

uint64_t pmc__count_calls(const struct region_context *context)
{
    uint64_t calls = context->exited_calls;
    const struct recorder *recorder;

    TAILQ_FOREACH (recorder, &context->recorders, link)
        calls += pmc__collect_call_count(recorder);
    return calls;
}

int pmc__save_report(struct region_context *context, enum run_end end, int signal,
                     enum save_mode mode, uint64_t known_calls)
{
    uint64_t calls = pmc__count_calls(context);
    size_t length;

    if (calls <= known_calls || calls <= context->delivered_calls)
        return 0;
    char *json = pmc__render_report(context, end, signal, &length);
    if (!json) {
        pmc__log_warning_locked(context, "out of memory: a report was not written");
        return ENOMEM;
    }
    if (context->file.output.is_stream)
        pmc__results_unblock_signals();
    int error = pmc__report_file_save(&context->file, json, length, mode);
    pmc__heap_free(&context->heap, json);
    return error;
}
