/* PAPI's error codes, the last error of each thread, and the debug level. */
#include "addons/papi/library.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* Programs copy these strings into PAPI_MAX_STR_LEN bytes, so only PAPI_perror() gives the cause.
 */
static const char *const error_strings[PAPI_NUM_ERRORS] = {
    [-PAPI_OK] = "Success",
    [-PAPI_EINVAL] = "An argument is not valid",
    [-PAPI_ENOMEM] = "Out of memory",
    [-PAPI_ESYS] = "A system call failed; see errno and PAPI_perror",
    [-PAPI_ECMP] = "The component does not support this operation",
    [-PAPI_ECLOST] = "The counters were multiplexed, so the values are not exact",
    [-PAPI_EBUG] = "Internal error in the library",
    [-PAPI_ENOEVNT] = "The event is not available; `pmc_avail EVENT` gives the reason",
    [-PAPI_ECNFLCT] = "The event conflicts with the other events of the set",
    [-PAPI_ENOTRUN] = "The event set is stopped",
    [-PAPI_EISRUN] = "The event set is running",
    [-PAPI_ENOEVST] = "This process has no event set with this handle",
    [-PAPI_ENOTPRESET] = "No preset has this code",
    [-PAPI_ENOCNTR] = "This machine has no counters",
    [-PAPI_EMISC] = "The call failed",
    [-PAPI_EPERM] = "Permission denied; `pmc_avail` describes the fix",
    [-PAPI_ENOINIT] = "PAPI_library_init has not been called",
    [-PAPI_ENOCMP] = "No such component, or the event set has none yet",
    [-PAPI_ENOSUPP] = "The feature is not supported",
    [-PAPI_ENOIMPL] = "The feature is not implemented",
    [-PAPI_EBUF] = "The buffer is too small",
    [-PAPI_EINVAL_DOM] = "This domain cannot be counted",
    [-PAPI_EATTR] = "An attribute of the event is invalid or missing",
    [-PAPI_ECOUNT] = "Too many events or event sets",
    [-PAPI_ECOMBO] = "These features cannot be combined",
    [-PAPI_ECMP_DISABLED] = "The component is disabled",
    [-PAPI_EDELAY_INIT] = "The component is initialised on first use",
    [-PAPI_EMULPASS] = "The event needs more than one run",
    [-PAPI_PARTIAL] = "Only a part of the component works",
};

STATIC_TLS static struct {
    int code;
    unsigned epoch;
    const char *cause;
    char formatted_cause[160];
} last_error;

static int debug_level;
static PAPI_debug_handler_t debug_handler;

static struct iovec make_iovec(const char *string)
{
    return (struct iovec){(void *)string, strlen(string)};
}

/* Uses one system call and no stdio, because PAPI_read() may fail in a signal handler. */
static void print_last_error(const char *prefix)
{
    const char *cause = last_error.cause && last_error.epoch == READ_ONCE(pmc__papi_epoch)
                            ? last_error.cause
                            : error_strings[-last_error.code];
    struct iovec line[] = {make_iovec(prefix), make_iovec(*prefix ? ": " : ""), make_iovec(cause),
                           make_iovec("\n")};
    int saved_errno = errno;

    if (writev(STDERR_FILENO, line, ARRAY_SIZE(line)) < 0)
        errno = saved_errno;
}

int pmc__papi_record_error(int code, const char *cause)
{
    last_error.code = code;
    last_error.epoch = READ_ONCE(pmc__papi_epoch);
    last_error.cause = cause;
    return code;
}

int pmc__papi_fail(int code, const char *cause)
{
    PAPI_debug_option_t debug = pmc__papi_get_debug();

    pmc__papi_record_error(code, cause);
    if (debug.level != PAPI_QUIET && debug.handler) {
        debug.handler(code);
    } else if (debug.level != PAPI_QUIET) {
        print_last_error("PAPI Error");
        if (debug.level == PAPI_VERB_ESTOP)
            exit(-code);
    }
    return code;
}

const char *pmc__papi_format_cause(const char *format, ...)
{
    va_list arguments;

    va_start(arguments);
    vsnprintf(last_error.formatted_cause, sizeof last_error.formatted_cause, format, arguments);
    va_end(arguments);
    return last_error.formatted_cause;
}

int pmc__papi_fail_no_init(void)
{
    return pmc__papi_fail(PAPI_ENOINIT, nullptr);
}

static int convert_error_code(int pmc_error)
{
    static constexpr int papi_codes[] = {
        [-PMC_EINVAL] = PAPI_EINVAL,    [-PMC_ESTATE] = PAPI_EINVAL,
        [-PMC_ENOMEM] = PAPI_ENOMEM,    [-PMC_ENAME] = PAPI_ENOEVNT,
        [-PMC_EUNAVAIL] = PAPI_ENOEVNT, [-PMC_EPERM] = PAPI_EPERM,
        [-PMC_ENOFIT] = PAPI_ECNFLCT,   [-PMC_EBUSY] = PAPI_ECNFLCT,
        [-PMC_ESHARED] = PAPI_ECLOST,   [-PMC_ENOTCOUNTED] = PAPI_ECLOST,
        [-PMC_EFORKED] = PAPI_ENOEVST,  [-PMC_ELIMIT] = PAPI_ECOUNT,
    };
    size_t index = (size_t)-pmc_error;

    if (pmc_error == PMC_EFILES || pmc_error == PMC_ETARGET)
        errno = pmc_error == PMC_EFILES ? EMFILE : ESRCH;
    return index < ARRAY_SIZE(papi_codes) && papi_codes[index] ? papi_codes[index] : PAPI_ESYS;
}

int pmc__papi_fail_pmc(int pmc_error)
{
    return pmc__papi_fail(convert_error_code(pmc_error), pmc_last_error());
}

char *PAPI_strerror(int code)
{
    return code <= 0 && code > -PAPI_NUM_ERRORS ? (char *)error_strings[-code] : nullptr;
}

void PAPI_perror(const char *prefix)
{
    fflush(stderr);
    print_last_error(prefix ? prefix : "");
}

PAPI_debug_option_t pmc__papi_get_debug(void)
{
    return (PAPI_debug_option_t){READ_ONCE(debug_level), READ_ONCE(debug_handler)};
}

int pmc__papi_set_debug(const PAPI_debug_option_t *debug)
{
    if (debug->level < PAPI_QUIET || debug->level > PAPI_VERB_ESTOP)
        return pmc__papi_failf(PAPI_EINVAL,
                               "debug level %d is not between PAPI_QUIET and PAPI_VERB_ESTOP",
                               debug->level);
    WRITE_ONCE(debug_level, debug->level);
    WRITE_ONCE(debug_handler, debug->handler);
    return PAPI_OK;
}

int PAPI_set_debug(int level)
{
    return pmc__papi_set_debug(&(PAPI_debug_option_t){level, READ_ONCE(debug_handler)});
}
