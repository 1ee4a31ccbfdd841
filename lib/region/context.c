/* The life cycle of the region context: settings, creation, thread attach and exit, and fork. */
#include "region/process_end.h"
#include "util/error.h"
#include "util/fork.h"
#include "util/options.h"

#include <locale.h>
#include <stdlib.h>

#include <unistd.h>

constexpr int MAX_RATE_ATTEMPTS = 8;

constexpr size_t DEFAULT_TRACE_LIMIT_MIB = 32;

constexpr double MIN_INTERVAL_SECONDS = 0.01;
constexpr double MAX_INTERVAL_SECONDS = 1e9;

static pthread_mutex_t context_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct region_context *current_context, *inherited_contexts;

/* The settings from pmc_region_configure(). */
static struct {
    char *events, *output;
    double interval;
} configured;

static pid_t base_path_pid; /* the process that may write the report without a suffix */
static pthread_key_t thread_exit_key;
static bool has_thread_exit_key;

/* From pmc_region_expect_merge(). Under the context lock. */
static struct {
    bool is_expected;
    int rank, rank_count;
} merge;

/* daemon() calls _exit() in the parent. */
static void checkpoint_before_fork(void)
{
    if (!pmc__context_get() || pmc__may_be_in_signal_handler())
        return;
    pmc__region_thread_pause();
    pmc__checkpoint_if_affordable();
    pmc__region_thread_resume();
}

/* A forked child counts in a new context. fork() does not wait for the locks, whose holder may be
 * blocked on a write, so the parent's context may be inconsistent and is never freed. That also
 * keeps its pages shared. `inherited_contexts` keeps it reachable for leak checkers. */
static void reset_in_child(void)
{
    context_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pmc__results_reset_in_child();
    if (current_context) {
        current_context->next_inherited = inherited_contexts;
        inherited_contexts = current_context;
    }
    current_context = nullptr;
    merge.is_expected = false;
    if (has_thread_exit_key)
        pthread_setspecific(thread_exit_key, nullptr);
    pmc__region_thread_reset_in_child();
}

REGISTER_FORK_HANDLER(.rank = LOCK_RANK_REGIONS, .reset_in_child = reset_in_child,
                      .prepare = checkpoint_before_fork);

[[gnu::constructor(101)]] static void save_initial_pid(void)
{
    base_path_pid = getpid();
}

struct region_context *pmc__context_get(void)
{
    struct region_context *context = __atomic_load_n(&current_context, __ATOMIC_ACQUIRE);

    /* vfork(), _Fork() and clone() run no fork handlers. */
    return context && context->pid == getpid() ? context : nullptr;
}

/* pmc_ticks_hz() may calibrate for milliseconds, which other threads' open regions would count. The
 * rate measured since the context was created needs no wait, and for any interval in that period
 * its error is at most the duration of one clock read. */
double pmc__context_get_ns_per_tick(const struct region_context *context)
{
    struct tick_conversion conversion;

    for (int attempt = 0; !pmc__get_calibrated_hz() && attempt < MAX_RATE_ATTEMPTS; attempt++) {
        struct tick_calibration calibration = context->calibration;
        if (pmc__get_tick_conversion(&calibration, &conversion))
            return (double)conversion.scale / (double)(UINT64_C(1) << TICK_SCALE_BITS);
    }
    return (double)NS_PER_SECOND / (double)pmc_ticks_hz();
}

static void store_exiting_thread(struct region_context *context, struct recorder *recorder)
{
    struct thread thread;

    pmc__log_open_regions(context, "its thread ended");
    /* The report lists the regions of the oldest thread first, although it usually exits last. */
    pmc__collect_names(&context->report, TAILQ_FIRST(&context->recorders));
    if (!pmc__collect_tree(&context->report, recorder, pmc__context_get_ns_per_tick(context),
                           &thread) ||
        !pmc__exited_store(context, &thread))
        pmc__log_warning_locked(context, "out of memory: the regions of an exited thread are lost");
    pmc__heap_free(&context->heap, thread.rows);
    if (recorder->trace)
        pmc__trace_store_exiting_thread(&context->trace, recorder);
    context->exited_calls += pmc__collect_call_count(recorder);
    context->cpu_accounted_ns += pmc__get_accounted_cpu_ns(context, recorder);
    TAILQ_REMOVE(&context->recorders, recorder, link);
    context->recorder_count--;
}

static void handle_thread_exit(void *argument)
{
    struct recorder *recorder = argument;
    struct region_context *context = pmc__context_lock(false);

    pmc__results_lock();
    store_exiting_thread(context, recorder);
    pmc__region_thread_detach();
    pmc__results_unlock();
    pmc__region_thread_block_attach(true);
    pmc__context_unlock();
    pmc__remove_signal_stack(recorder->signal_stack);
    pmc__recorder_destroy(recorder);
    pmc__region_thread_block_attach(false);
}

/* A value that contains only white space is treated as unset. */
static const char *get_setting(const char *configured_value, const char *variable)
{
    const char *value = configured_value ? configured_value : secure_getenv(variable);

    return value && value[strspn(value, " \t\r\n")] ? value : nullptr;
}

static bool is_valid_interval(double seconds)
{
    return seconds == 0 || (seconds >= MIN_INTERVAL_SECONDS && seconds <= MAX_INTERVAL_SECONDS);
}

static double get_interval_setting(struct region_context *context)
{
    const char *value = get_setting(nullptr, "PMC_INTERVAL");
    if (configured.interval > 0 || !value)
        return configured.interval;
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    if (!c_locale)
        return 0;

    char *end;
    double seconds = strtod_l(value, &end, c_locale);
    freelocale(c_locale);
    if (end != value && !end[strspn(end, "s \t\r\n")] && is_valid_interval(seconds))
        return seconds;
    pmc__log_warning(context, true,
                     "PMC_INTERVAL=%s is not a number of seconds from 0.01 to 1e9, and is ignored",
                     value);
    return 0;
}

/* Returns whether `variable` is `enabled`, and logs a value that is neither that nor `disabled`. */
static bool get_switch_setting(struct region_context *context, const char *variable,
                               const char *enabled, const char *disabled)
{
    const char *value = get_setting(nullptr, variable) ?: disabled;

    if (strcmp(value, enabled) != 0 && strcmp(value, disabled) != 0)
        pmc__log_warning(context, true, "%s=%s is neither %s nor %s, and is ignored", variable,
                         value, disabled, enabled);
    return strcmp(value, enabled) == 0;
}

static size_t get_trace_limit_setting(struct region_context *context)
{
    const char *value = get_setting(nullptr, "PMC_TRACE_LIMIT");
    if (!value)
        return DEFAULT_TRACE_LIMIT_MIB;

    char *end;
    long long limit_mib = strtoll(value, &end, 10);
    if (!end[strspn(end, " \t\r\n")] && limit_mib >= 1 &&
        limit_mib <= (long long)TRACE_MAX_LIMIT_MIB)
        return (size_t)limit_mib;
    pmc__log_warning(context, true,
                     "PMC_TRACE_LIMIT=%s is not a number of MiB from 1 to %zu, and is ignored",
                     value, TRACE_MAX_LIMIT_MIB);
    return DEFAULT_TRACE_LIMIT_MIB;
}

static void apply_trace_settings(struct region_context *context)
{
    if (!get_switch_setting(context, "PMC_TRACE", "1", "0"))
        return;
    int error =
        pmc__trace_store_open(&context->trace, get_trace_limit_setting(context))
            ?: pmc__report_file_init_trace(&context->file, &context->report, context->start_ns);
    if (error)
        pmc__log_warning(context, true, "PMC_TRACE=1 is ignored: %s", strerror(error));
    context->is_traced = error == 0;
}

/* The caller holds both locks, or the context is not published yet. */
static bool apply_merge_settings(struct region_context *context)
{
    bool has_rank = merge.is_expected && merge.rank_count > 0;
    bool ok = !has_rank || pmc__report_file_set_rank(&context->file, &context->report, merge.rank,
                                                     merge.rank_count);
    json_int_t rank = get_process(context)->rank, rank_count = context->report.ranks;

    pmc__schedule_checkpoints(context, merge.is_expected && rank != NO_RANK && rank_count > 1
                                           ? (double)rank / (double)rank_count
                                           : -1);
    return ok;
}

static bool init_context(struct region_context *context)
{
    context->pid = getpid();
    context->report.heap = &context->heap;
    TAILQ_INIT(&context->recorders);
    pmc__get_tick_conversion(&context->calibration, &(struct tick_conversion){});
    context->start_ticks = pmc_ticks();
    context->start_ns = get_clock_ns(CLOCK_MONOTONIC);
    context->cpu_start_ns = get_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    context->interval_seconds = get_interval_setting(context);
    if (!pmc__report_file_init(&context->file, &context->report,
                               get_setting(configured.output, "PMC_OUTPUT"),
                               context->pid != base_path_pid, inherited_contexts != nullptr))
        return false;
    apply_trace_settings(context);
    context->counts_process = get_switch_setting(context, "PMC_SCOPE", "process", "thread");
    return pmc__counters_parse(context, get_setting(configured.events, "PMC_EVENTS")) &&
           apply_merge_settings(context);
}

static struct region_context *create_context(void)
{
    struct region_context *context = calloc(1, sizeof *context);

    if (!has_thread_exit_key)
        has_thread_exit_key = pthread_key_create(&thread_exit_key, handle_thread_exit) == 0;
    if (context && has_thread_exit_key && init_context(context))
        return context;
    if (context) {
        pmc__event_list_free(&context->requested.list);
        free(context->requested.kinds);
        pmc__trace_store_close(&context->trace);
        pmc__report_file_free(&context->file);
        pmc__report_free(&context->report);
        pmc__heap_destroy(&context->heap);
        free(context);
    }
    pmc__set_error_static("out of memory");
    return nullptr;
}

/* The holder of the context lock opens files, so it must not be cancelled with the lock held. */
static int saved_cancel_state;

struct region_context *pmc__context_lock(bool create)
{
    int cancel_state;

    pmc__region_thread_pause();
    pmc__region_thread_block_attach(true);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&context_mutex);
    saved_cancel_state = cancel_state;
    if (!current_context && create)
        __atomic_store_n(&current_context, create_context(), __ATOMIC_RELEASE);
    return current_context;
}

void pmc__context_unlock(void)
{
    int cancel_state = saved_cancel_state;

    pthread_mutex_unlock(&context_mutex);
    pthread_setcancelstate(cancel_state, nullptr);
    pmc__region_thread_block_attach(false);
    pmc__region_thread_resume();
}

static int add_recorder(struct region_context *context, struct recorder **added)
{
    uint64_t cpu_start_ns = get_clock_ns(CLOCK_THREAD_CPUTIME_ID), start_ticks = pmc_ticks();

    if (context->recorder_count == PMC_REGION_MAX_THREADS) {
        pmc__set_error("more than the limit of %d threads use regions at the same time",
                       PMC_REGION_MAX_THREADS);
        pmc__log_warning(context, true, "%s", pmc_last_error());
        return PMC_ELIMIT;
    }
    struct recorder *recorder = pmc__counters_open(context);
    if (recorder)
        recorder->tid = gettid();
    if (!recorder || !pmc__trace_attach(context, recorder) ||
        pthread_setspecific(thread_exit_key, recorder) != 0) {
        pmc__recorder_destroy(recorder);
        return pmc__fail_memory();
    }

    if (!context->has_attached_thread)
        pmc__install_signal_handlers();
    recorder->signal_stack = pmc__install_signal_stack();
    recorder->is_first_thread = !context->has_attached_thread;
    recorder->cpu_start_ns = cpu_start_ns;
    recorder->paused_ticks = pmc_ticks() - start_ticks;
    pthread_getcpuclockid(pthread_self(), &recorder->cpu_clock);
    pmc__results_lock();
    TAILQ_INSERT_TAIL(&context->recorders, recorder, link);
    context->recorder_count++;
    context->has_attached_thread = true;
    pmc__results_unlock();
    pmc__publish_start_writer(context);
    *added = recorder;
    return 0;
}

int pmc__context_attach_thread(struct recorder **recorder)
{
    struct recorder *added = nullptr;
    struct region_context *context = pmc__context_lock(true);
    int result = context ? add_recorder(context, &added) : PMC_ENOMEM;

    pmc__context_unlock();
    *recorder = added; /* after the unlock, which would resume a recorder that was never paused */
    return result;
}

static int store_settings(const struct pmc_region_opts *opts)
{
    char *events = opts->events ? strdup(opts->events) : nullptr;
    char *output = opts->output ? strdup(opts->output) : nullptr;

    if (!events != !opts->events || !output != !opts->output) {
        free(events);
        free(output);
        return pmc__fail_memory();
    }
    if (events) {
        free(configured.events);
        configured.events = events;
    }
    if (output) {
        free(configured.output);
        configured.output = output;
        base_path_pid = getpid();
    }
    if (opts->interval > 0)
        configured.interval = opts->interval;
    return 0;
}

int pmc_region_configure(const struct pmc_region_opts *opts)
{
    struct pmc_region_opts copy;
    int result = COPY_OPTIONS(&copy, opts, interval);

    if (result)
        return result;
    if (!is_valid_interval(copy.interval))
        return pmc__fail(
            PMC_EINVAL,
            "pmc_region_configure: opts->interval is %g; it must be 0, or from 0.01 to 1e9 seconds",
            copy.interval);

    result = pmc__context_lock(false)
                 ? pmc__fail_static(PMC_ESTATE, "pmc_region_configure: regions are already in use; "
                                                "call it before the first region")
                 : store_settings(&copy);
    pmc__context_unlock();
    return result;
}

int pmc_region_expect_merge(int rank, int ranks)
{
    if ((rank != -1 || ranks != 0) && (rank < 0 || rank >= ranks || ranks > REPORT_MAX_RANKS))
        return pmc__fail(PMC_EINVAL, "%s: expected 0 <= rank (%d) < ranks (%d) <= %d, or -1 and 0",
                         __func__, rank, ranks, REPORT_MAX_RANKS);

    struct region_context *context = pmc__context_lock(false);
    bool ok = true;
    merge = (typeof(merge)){true, rank, ranks};
    if (context) {
        pmc__results_lock_allocating();
        ok = apply_merge_settings(context);
        pmc__results_unlock();
    }
    pmc__context_unlock();
    return ok ? 0 : pmc__fail_memory();
}
