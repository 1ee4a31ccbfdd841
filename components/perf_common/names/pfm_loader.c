#include "perf_common/names/pfm_loader.h"

#include "perf_common/names/resolvers.h"
#include "util/fork.h"
#include "util/internal_thread.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PFM_LIBRARY "libpfm.so.4"

struct pfm_functions pmc__pfm;

static bool is_loaded; /* publishes pmc__pfm */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int saved_cancel_state;
static unsigned reference_count;
static bool lacks_tracepoints; /* if so, it must not stay initialised for the host program */

REGISTER_FORK_HANDLER(.rank = LOCK_RANK_COMPONENT, .mutex = &lock);

void pmc__pfm_lock(void)
{
    int state;

    /* libpfm4 reads files, and a thread that is cancelled in a read would never unlock. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_mutex_lock(&lock);
    saved_cancel_state = state;
}

int pmc__pfm_unlock(int result)
{
    int state = saved_cancel_state;

    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(state, nullptr);
    return result;
}

/* If it can read debugfs, libpfm4 opens every tracepoint during initialisation. Disabling that with
 * its environment variable needs setenv() and makes it call strtok(), and either can break the host
 * program. It is therefore initialised on a temporary thread whose seccomp filter makes every
 * directory appear empty. If the filter cannot be installed, initialisation is only slower. */
static void *init_without_tracepoints(void *result)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getdents64, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOENT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    lacks_tracepoints = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                              &(struct sock_fprog){ARRAY_SIZE(rules), rules}) == 0;
    *(int *)result = pmc__pfm.initialize();
    return nullptr;
}

/* Versions after 4.13 also list the kernel's PMUs during initialisation, and cannot encode for
 * perf_event if the filter hides them. */
static bool can_encode_for_perf(void)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof argument};

    return pmc__pfm.get_os_event_encoding("perf::TASK-CLOCK", PFM_PLM3, PFM_OS_PERF_EVENT,
                                          &argument) != PFM_ERR_NOTSUPP;
}

static int init_library(void)
{
    pthread_t thread;
    int result;

    lacks_tracepoints = false;
    if (access(DEBUGFS_EVENTS, R_OK) != 0 ||
        create_internal_thread(&thread, init_without_tracepoints, &result) != 0)
        return pmc__pfm.initialize();
    pthread_join(thread, nullptr);
    if (result != PFM_SUCCESS || can_encode_for_perf())
        return result;
    pmc__pfm.terminate();
    lacks_tracepoints = false;
    return pmc__pfm.initialize();
}

/* Runs without the lock, to avoid a lock-order inversion: dlopen() takes the dynamic linker's lock,
 * which a constructor that calls this library already holds. If the host program links libpfm4,
 * both use the same copy. */
static int load_library(void)
{
    struct pfm_functions functions;

    errno = 0;
    void *library = dlopen(PFM_LIBRARY, RTLD_LAZY);
    if (!library && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        return pmc__fail_errno(errno, "loading " PFM_LIBRARY);
    bool ok = library != nullptr;
#define LOAD_SYMBOL(name) ok = ok && (functions.name = dlsym(library, "pfm_" #name));
    FOR_EACH_PFM_FUNCTION(LOAD_SYMBOL)
    if (!ok)
        return pmc__fail(PMC_ESYSTEM, "%s; install libpfm4", dlerror());

    pmc__pfm_lock();
    if (!is_loaded)
        pmc__pfm = functions;
    __atomic_store_n(&is_loaded, true, __ATOMIC_RELEASE);
    return pmc__pfm_unlock(0);
}

int pmc__pfm_ref(void)
{
    int result = PFM_SUCCESS;
    int error = __atomic_load_n(&is_loaded, __ATOMIC_ACQUIRE) ? 0 : load_library();

    if (error)
        return error;
    pmc__pfm_lock();
    /* Checked on every call, because the host program may initialise or terminate libpfm4. */
    if (pmc__pfm.get_pmu_info(PFM_PMU_NONE, nullptr) == PFM_ERR_NOINIT)
        result = init_library();
    reference_count += result == PFM_SUCCESS;
    if (pmc__pfm_unlock(result) != PFM_SUCCESS)
        return pmc__fail(PMC_EUNAVAIL, "pfm_initialize failed: %s", pmc__pfm.strerror(result));
    return 0;
}

void pmc__pfm_unref(void)
{
    pmc__pfm_lock();
    if (--reference_count == 0 && lacks_tracepoints) {
        pmc__pfm.terminate();
        lacks_tracepoints = false;
    }
    pmc__pfm_unlock(0);
}
