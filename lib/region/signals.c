/* Writes the report when a signal terminates the process, and then lets the signal do so. */
#include "region/process_end.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The program's own SA_ONSTACK handlers run on it too. Only the pages in use take memory. */
constexpr size_t SIGNAL_STACK_SIZE = 256 << 10;

/* SIGPIPE is left out: libraries ignore it if they find its action to be the default. */
static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
static const int other_signals[] = {SIGTERM, SIGINT,  SIGHUP,  SIGQUIT, SIGABRT,
                                    SIGXCPU, SIGXFSZ, SIGUSR1, SIGUSR2, SIGALRM};

static bool handles_segmentation_faults;

static void handle_signal(int signal, siginfo_t *info, void *user_context);

static bool is_fault(int signal)
{
    for (size_t i = 0; i < ARRAY_SIZE(fault_signals); i++)
        if (fault_signals[i] == signal)
            return true;
    return false;
}

static bool install_if_default(int signal)
{
    struct sigaction action = {.sa_sigaction = handle_signal,
                               .sa_flags =
                                   SA_SIGINFO | SA_RESTART |
                                   (signal == SIGSEGV || signal == SIGBUS ? SA_ONSTACK : 0)};
    struct sigaction previous;

    sigfillset(&action.sa_mask);
    if (sigaction(signal, nullptr, &previous) != 0 || previous.sa_handler != SIG_DFL ||
        sigaction(signal, &action, &previous) != 0)
        return false;
    /* Another thread may have installed a handler between the two calls. */
    if (previous.sa_handler != SIG_DFL)
        sigaction(signal, &previous, nullptr);
    return previous.sa_handler == SIG_DFL;
}

/* Queues the signal again with its original information. The thread takes it as soon as the handler
 * returns, so a core dump shows the interrupted code and the address of a fault. */
static bool deliver_on_return(int signal, siginfo_t *info, ucontext_t *interrupted)
{
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, info) != 0)
        return false;
    /* Only the kernel's part of the set may be written. The mask may differ from the one that let
     * the signal through, as in sigsuspend(). */
    for (int other = 1; other < SIGRTMIN; other++)
        sigaddset(&interrupted->uc_sigmask, other);
    sigdelset(&interrupted->uc_sigmask, signal);
    return true;
}

static void deliver_now(int signal)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

static void terminate_process(int signal, siginfo_t *info, void *user_context)
{
    /* After vfork(), this memory is the parent's. */
    if (pmc__context_get()) {
        pmc__begin_termination();
        pmc__write_final_report(END_SIGNAL, signal);
    }
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
    /* A sanitizer passes a copy of the context. */
    if (SANITIZER_ENABLED || !info || !deliver_on_return(signal, info, user_context)) {
        deliver_now(signal);
        pmc__cancel_termination(); /* a debugger has discarded the signal */
    }
}

static void handle_signal(int signal, siginfo_t *info, void *user_context)
{
    int saved_errno = errno;
    struct sigaction current;

    sigaction(signal, nullptr, &current);
    bool is_chained = current.sa_sigaction != handle_signal;
    /* A program that restores this handler with signal() drops SA_SIGINFO. */
    bool has_info = !is_chained && current.sa_flags & SA_SIGINFO;

    if (is_chained && !is_fault(signal)) {
        /* A later handler calls its predecessor. It decides whether the process continues. If the
         * action is the default instead, another thread may be terminating the process. */
        pmc__wait_for_termination();
        if (signal == SIGABRT)
            pmc__write_final_report(END_SIGNAL, signal);
        else
            pmc__checkpoint_if_affordable();
    } else if (getpid() == 1 && signal != SIGABRT &&
               !(is_fault(signal) && (!has_info || info->si_code > 0))) {
        /* The kernel would have discarded the signal for the first process of a PID namespace. */
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, nullptr);
    } else {
        terminate_process(signal, has_info && getpid() != 1 ? info : nullptr, user_context);
    }
    errno = saved_errno;
}

void pmc__install_signal_handlers(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(fault_signals); i++)
        if (install_if_default(fault_signals[i]) && fault_signals[i] == SIGSEGV)
            handles_segmentation_faults = true;
    for (size_t i = 0; i < ARRAY_SIZE(other_signals); i++)
        if (getpid() != 1 || other_signals[i] == SIGABRT)
            install_if_default(other_signals[i]);
}

void *pmc__install_signal_stack(void)
{
    stack_t current;

    if (!handles_segmentation_faults || sigaltstack(nullptr, &current) != 0 ||
        !(current.ss_flags & SS_DISABLE))
        return nullptr;
    void *stack = mmap(nullptr, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return nullptr;
    if (sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE}, nullptr) == 0)
        return stack;
    munmap(stack, SIGNAL_STACK_SIZE);
    return nullptr;
}

void pmc__remove_signal_stack(void *stack)
{
    stack_t current;

    if (!stack || sigaltstack(nullptr, &current) != 0)
        return;
    /* A program that has replaced the stack may restore it later, so it must stay mapped. */
    if (current.ss_flags & SS_DISABLE ||
        (current.ss_sp == stack && sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr) == 0))
        munmap(stack, SIGNAL_STACK_SIZE);
}

bool pmc__may_be_in_signal_handler(void)
{
    sigset_t blocked;

    sigemptyset(&blocked);
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return !sigisemptyset(&blocked);
}
