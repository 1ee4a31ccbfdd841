#include "nvml/library.h"

#include "util/error.h"
#include "util/fork.h"

#include <dlfcn.h>
#include <time.h>

struct nvml_functions pmc__nvml;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

REGISTER_FORK_HANDLER(LOCK_RANK_COMPONENT, &lock);

void pmc__nvml_lock(void)
{
    pthread_mutex_lock(&lock);
}

void pmc__nvml_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool pmc__nvml_lock_with_timeout(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

#define LOAD_FUNCTION(name, ...) pmc__nvml.name = (typeof(pmc__nvml.name))dlsym(library, #name);

int pmc__nvml_load(const char *context)
{
    static void *library;

    if (library)
        return 0;
    if (!(library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL)))
        return pmc__fail(PMC_EUNAVAIL,
                         "%s: cannot load " NVML_LIBRARY "; it needs an NVIDIA GPU and its driver",
                         context);
    NVML_FUNCTIONS(LOAD_FUNCTION)
    LOAD_FUNCTION(nvmlErrorString)
    return 0;
}

int pmc__nvml_fail(int result, const char *context, const char *operation)
{
    return pmc__fail(result == NVML_ERROR_NO_PERMISSION ? PMC_EPERM : PMC_EUNAVAIL,
                     "%s: NVML cannot %s: %s", context, operation,
                     pmc__nvml.nvmlErrorString ? pmc__nvml.nvmlErrorString(result) : "failed");
}
