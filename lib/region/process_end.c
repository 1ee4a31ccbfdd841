/* Writes the final report. A signal handler may call exit() at any instruction, so even a normal
 * exit uses only async-signal-safe code, and does not pause the caller's regions. */
#include "region/process_end.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

#pragma weak _DYNAMIC /* a static program has none */

/* The longest waits for another thread that is writing a report. */
constexpr int SIGNAL_TIMEOUT_MS = 10000;
constexpr int EXIT_TIMEOUT_MS = 120000;

struct final_report {
    enum run_end end;
    int signal;
};

static void save_final_report(const void *argument)
{
    const struct final_report *report = argument;
    struct region_context *context = pmc__context_get();
    enum save_mode mode = report->end == END_SIGNAL ? SAVE_IN_HANDLER : SAVE_AT_EXIT;
    uint64_t known_calls = context->final_calls;

    if (context->end == END_RUNNING && report->end == END_EXIT)
        pmc__log_open_regions(context, "the program ended");
    /* After the first time, there is no need to print the path. */
    if (known_calls && mode == SAVE_AT_EXIT)
        mode = SAVE_REQUESTED;
    /* MPI_Abort ends the process with exit() or a signal. */
    if (context->end != END_MPI_ABORT)
        context->end = report->end;
    context->final_calls = pmc__count_calls(context);
    if (context->final_calls > known_calls)
        pmc__trace_save(context);
    pmc__save_report(context, context->end, report->signal, mode, known_calls);
}

void pmc__write_final_report(enum run_end end, int signal)
{
    int saved_errno = errno;

    if (!pmc__context_get())
        return;
    pmc__results_call_locked(save_final_report, &(struct final_report){end, signal},
                             end == END_SIGNAL ? SIGNAL_TIMEOUT_MS : EXIT_TIMEOUT_MS);
    /* If a signal has arrived on another thread, it determines the exit status. */
    pmc__wait_for_termination();
    errno = saved_errno;
}

int pmc_region_abort(void)
{
    pmc__write_final_report(END_MPI_ABORT, 0);
    return 0;
}

static uint64_t count_own_calls(void)
{
    const struct recorder *recorder = pmc__region_thread_get_recorder();

    return recorder ? pmc__collect_call_count(recorder) : 0;
}

static uint64_t own_calls_at_exit;

static void report_late_destructors(int, void *)
{
    if (count_own_calls() > own_calls_at_exit)
        pmc__write_final_report(END_EXIT, 0);
}

/* Runs after atexit handlers and C++ destructors, which may contain regions. Other libraries'
 * destructors may still follow, and exit() calls a handler that is registered now after them all.
 */
[[gnu::destructor(101)]] static void handle_process_exit(void)
{
    pmc__write_final_report(END_EXIT, 0);
    own_calls_at_exit = count_own_calls();
    on_exit(report_late_destructors, nullptr);
}

static void handle_quick_exit(void)
{
    pmc__write_final_report(END_QUICK_EXIT, 0);
}

/* libpmcapi.so is linked with -z nodelete, but a plug-in with a static copy is not. Its handlers
 * for signals, thread exit and process exit must outlive a dlclose(). */
static void prevent_unloading(void)
{
    struct link_map *object;
    Dl_info info;

    if (!_DYNAMIC)
        return;
    for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & (DF_1_NODELETE | DF_1_PIE))
            return;
    if (dladdr1(&own_calls_at_exit, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name)
        dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* A handler that is registered early runs late, after those that may contain regions. */
[[gnu::constructor(101)]] static void register_exit_handlers(void)
{
    at_quick_exit(handle_quick_exit);
    prevent_unloading();
}
