#include "set/overflow_signal.h"

#include "set/thread.h"
#include "util/compiler.h"
#include "util/error.h"

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

/* In order of preference. Only these signals are ignored by default, have no side effect and are
 * never queued, so they cannot kill a process that blocks them for a long time or calls exec while
 * one is pending. */
static constexpr int CANDIDATE_SIGNALS[] = {SIGURG, SIGWINCH};

/* By index in CANDIDATE_SIGNALS. Guarded by pmc__threads_lock(). */
static struct signal_state {
    unsigned reference_count;
    struct sigaction previous_action;
} signal_states[ARRAY_SIZE(CANDIDATE_SIGNALS)];

static overflow_signal_fn *library_handler;

/* The signal that the thread is handling, or 0. It is stale after a callback's siglongjmp(). */
STATIC_TLS static int current_signal;

static uint64_t get_interrupted_address([[maybe_unused]] const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__i386__)
    return (uint32_t)context->uc_mcontext.gregs[REG_EIP];
#elif defined(__aarch64__) || defined(__mips__)
    return context->uc_mcontext.pc;
#elif defined(__arm__)
    return context->uc_mcontext.arm_pc;
#elif defined(__powerpc64__)
    return context->uc_mcontext.gp_regs[32];
#else
    return 0;
#endif
}

static void dispatch_signal(int signal, siginfo_t *, void *context)
{
    int saved_errno = errno;
    int outer_signal = READ_ONCE(current_signal);

    WRITE_ONCE(current_signal, signal);
    READ_ONCE(library_handler)(signal, get_interrupted_address(context), context);
    WRITE_ONCE(current_signal, outer_signal == signal ? 0 : outer_signal);
    errno = saved_errno;
}

bool pmc__signal_is_in_handler(void)
{
    int signal = READ_ONCE(current_signal);
    sigset_t blocked;

    if (likely(!signal))
        return false;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    if (sigismember(&blocked, signal))
        return true;
    WRITE_ONCE(current_signal, 0);
    return false;
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Returns false if the host has a handler for `signal`. */
static bool try_install_handler(int signal, struct signal_state *state)
{
    struct sigaction action = {.sa_sigaction = dispatch_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction previous;

    if (sigaction(signal, nullptr, &previous) != 0)
        return false;
    if (has_handler(&previous))
        return previous.sa_sigaction == dispatch_signal;

    if (sigaction(signal, &action, &previous) != 0)
        return false;
    if (has_handler(&previous)) { /* another thread installed it between the two calls */
        sigaction(signal, &previous, nullptr);
        return false;
    }
    state->previous_action = previous;
    return true;
}

static bool is_handler_installed(int signal)
{
    struct sigaction action;

    return sigaction(signal, nullptr, &action) == 0 && action.sa_sigaction == dispatch_signal;
}

int pmc__signal_acquire(int *signal, overflow_signal_fn *handler)
{
    int acquired = 0;

    if (*signal && is_handler_installed(*signal))
        return 0;
    if (pmc__signal_is_in_handler())
        return pmc__fail_static(PMC_ESTATE,
                                "an overflow callback cannot install the signal handler "
                                "of a set; start the set outside the callback first");
    pmc__threads_lock();
    WRITE_ONCE(library_handler, handler);
    for (size_t i = 0; !acquired && i < ARRAY_SIZE(CANDIDATE_SIGNALS); i++)
        if (try_install_handler(CANDIDATE_SIGNALS[i], &signal_states[i])) {
            signal_states[i].reference_count++;
            acquired = CANDIDATE_SIGNALS[i];
        }
    pmc__threads_unlock();
    if (!acquired)
        return pmc__fail_static(PMC_EBUSY, "overflow callbacks need SIGURG or SIGWINCH, and the "
                                           "program has handlers for both; use pmc_sampler_start");
    pmc__signal_release(signal);
    WRITE_ONCE(*signal, acquired);
    return 0;
}

void pmc__signal_release(int *signal)
{
    if (!*signal)
        return;
    pmc__threads_lock();
    for (size_t i = 0; i < ARRAY_SIZE(CANDIDATE_SIGNALS); i++)
        if (CANDIDATE_SIGNALS[i] == *signal && --signal_states[i].reference_count == 0 &&
            is_handler_installed(*signal))
            sigaction(*signal, &signal_states[i].previous_action, nullptr);
    pmc__threads_unlock();
    WRITE_ONCE(*signal, 0);
}
