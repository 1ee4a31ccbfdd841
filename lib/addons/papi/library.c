/* Initialisation, shutdown and fork. Initialisation reads only PAPI_USER_EVENTS_FILE. The other
 * parts of the add-on load their data on first use. */
#include "addons/papi/library.h"
#include "addons/papi/eventset.h"
#include "addons/papi/thread.h"
#include "addons/papi/user_events.h"
#include "util/fork.h"

#include <string.h>

int pmc__papi_init_level;
unsigned pmc__papi_epoch;

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;

void pmc__papi_lock(void)
{
    pthread_mutex_lock(&table_mutex);
}

void pmc__papi_unlock(void)
{
    pthread_mutex_unlock(&table_mutex);
}

REGISTER_FORK_HANDLER(LOCK_RANK_ADD_ON, &table_mutex, pmc__papi_reset_threads_in_child);

bool pmc__papi_copy_string(char *buffer, size_t size, const char *string)
{
    size_t length = strnlen(string, size - 1);

    memcpy(buffer, string, length);
    buffer[length] = '\0';
    return string[length] == '\0';
}

int PAPI_library_init(int version)
{
    int major = PAPI_VERSION_MAJOR(version), minor = PAPI_VERSION_MINOR(version);

    if (major != 7 || minor < 2 || minor > 3)
        return pmc__papi_failf(PAPI_EINVAL,
                               "PAPI_library_init: 'version' is PAPI %d.%d, not 7.2 or 7.3; "
                               "compile with `pkg-config --cflags pmcapi-papi`",
                               major, minor);

    if (!pmc__papi_get_thread())
        return pmc__papi_fail(PAPI_ENOMEM, nullptr);
    pmc__papi_load_environment_file();
    __atomic_fetch_or(&pmc__papi_init_level, PAPI_LOW_LEVEL_INITED, __ATOMIC_RELEASE);
    return version;
}

int PAPI_is_initialized(void)
{
    return READ_ONCE(pmc__papi_init_level);
}

void PAPI_shutdown(void)
{
    if (!__atomic_exchange_n(&pmc__papi_init_level, PAPI_NOT_INITED, __ATOMIC_ACQ_REL))
        return;
    pmc__papi_destroy_sets(nullptr);
    pmc__papi_destroy_threads();
    pmc__papi_free_descriptions();
    pmc__papi_reset_component();
}
