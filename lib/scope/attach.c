/* Opens counters on the threads of a running process, which may create threads meanwhile. */
#include "scope/detail.h"

#include "util/error.h"

constexpr int MAX_ATTACH_ATTEMPTS = 100;

/* A thread that is created during the attach may or may not inherit its parent's counters. Only a
 * thread list that has not grown meanwhile proves that every thread is counted exactly once. */
int pmc__scope_attach(struct scope *scope, const struct attach_callbacks *callbacks, void *context)
{
    if (scope->kind != SCOPE_PROCESSES && scope->kind != SCOPE_TIDS)
        return pmc__scope_reopen_online_file(scope->detail) ?: callbacks->open(context);

    bool has_new_threads;
    int error = pmc__scope_refresh(scope, &has_new_threads), open_error = 0;
    for (int attempt = 0; !error && attempt < MAX_ATTACH_ATTEMPTS; attempt++) {
        open_error = callbacks->open(context);
        if (open_error && open_error != PMC_ETARGET)
            return open_error;
        if (!open_error && scope->kind == SCOPE_PROCESSES)
            error = pmc__wait_for_thread_creation(&scope->detail->threads);
        if (!error)
            error = pmc__scope_refresh(scope, &has_new_threads);
        if (!error && !open_error && !has_new_threads &&
            (!callbacks->verify || callbacks->verify(context)))
            return 0;
        callbacks->close(context);
    }
    /* The threads of a "tid:" scope are never listed again, so one that has exited stays in it. */
    if (error || (open_error && scope->kind == SCOPE_TIDS))
        return error ? error : open_error;
    return pmc__fail(
        PMC_EBUSY,
        "the threads of scope \"%s\" changed during each of %d attempts to attach; try "
        "again when it creates fewer threads and children, or measure it from its launch",
        scope->spec, MAX_ATTACH_ATTEMPTS);
}
