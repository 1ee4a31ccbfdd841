#include "util/error.h"
#include "util/compiler.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Only a pointer is thread-local, because a library loaded with dlopen() gets little static TLS. */
STATIC_TLS static const char *message;
static pthread_key_t buffer_key;
static bool have_buffer_key;

static void free_buffer(void *buffer)
{
    message = nullptr;
    free(buffer);
}

static void create_buffer_key(void)
{
    have_buffer_key = pthread_key_create(&buffer_key, free_buffer) == 0;
}

static char *thread_buffer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_buffer_key);
    if (!have_buffer_key)
        return nullptr;
    char *buffer = pthread_getspecific(buffer_key);
    if (buffer)
        return buffer;
    buffer = malloc(MESSAGE_SIZE);
    if (buffer && pthread_setspecific(buffer_key, buffer) != 0) {
        free(buffer);
        return nullptr;
    }
    return buffer;
}

void pmc__set_error(const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char *buffer = thread_buffer();
    message = buffer ? memcpy(buffer, text, strlen(text) + 1) : "out of memory";
}

void pmc__set_error_static(const char *text)
{
    message = text;
}

void pmc__save_error(struct saved_error *saved)
{
    saved->message = message;
    saved->text[0] = '\0';
    strncat(saved->text, pmc_last_error(), sizeof saved->text - 1);
}

void pmc__restore_error(const struct saved_error *saved)
{
    message = saved->message;
    /* Only the thread's buffer can have changed. */
    if (message && strcmp(message, saved->text) != 0)
        pmc__set_error("%s", saved->text);
}

int pmc__fail_errno(int error, const char *what)
{
    struct rlimit files = {};
    char text[128];
    const char *reason = strerror_r(error, text, sizeof text);

    switch (error) {
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &files);
        return pmc__fail(PMC_EFILES,
                         "%s: out of file descriptors (the limit is %llu); raise it with ulimit -n",
                         what, (unsigned long long)files.rlim_cur);
    case ENFILE:
        return pmc__fail(PMC_EFILES, "%s: the system is out of file descriptors; raise fs.file-max",
                         what);
    case ENOMEM:
        return pmc__fail(PMC_ENOMEM, "%s: out of memory", what);
    case EACCES:
    case EPERM:
        return pmc__fail(PMC_EPERM, "%s: %s", what, reason);
    default:
        return pmc__fail(PMC_ESYSTEM, "%s: %s", what, reason);
    }
}

const char *pmc_last_error(void)
{
    return message ? message : "";
}

const char *pmc_strerror(int code)
{
    static const char *const messages[] = {
        [-PMC_OK] = "success",
        [-PMC_EINVAL] = "invalid argument",
        [-PMC_ENOMEM] = "out of memory",
        [-PMC_ESTATE] = "not allowed in this state",
        [-PMC_ENAME] = "unknown name",
        [-PMC_EUNAVAIL] = "cannot be counted on this machine",
        [-PMC_EPERM] = "not permitted",
        [-PMC_ENOFIT] = "too few counters",
        [-PMC_EBUSY] = "a counter is in use by another event",
        [-PMC_EFILES] = "out of file descriptors",
        [-PMC_ESHARED] = "some values are estimates",
        [-PMC_ENOTCOUNTED] = "some values were not counted",
        [-PMC_EFORKED] = "belongs to the parent process",
        [-PMC_ELIMIT] = "past a limit of the library",
        [-PMC_ETARGET] = "no such target",
        [-PMC_ESYSTEM] = "system error",
    };

    return code <= PMC_OK && code >= PMC_ESYSTEM ? messages[-code] : "unknown error code";
}

const char *pmc_status_name(enum pmc_status status)
{
    static const char *const names[] = {"exact", "estimated", "simulated", "not-counted"};

    return (unsigned)status <= PMC_NOT_COUNTED ? names[status] : "unknown";
}

const char *pmc_version(void)
{
    return PACKAGE_VERSION;
}
