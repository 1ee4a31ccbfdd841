/* Version, error codes and the status of a value. */
#ifndef PMCAPI_BASE_H
#define PMCAPI_BASE_H

#include <stddef.h>
#include <stdint.h>

#define PMC_API_DATA __attribute__((visibility("default")))

/* noplt: bound at load, so that no symbol is looked up in the middle of a count. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define PMC_API __attribute__((visibility("default"), noplt))
#else
#define PMC_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define PMC_BEGIN_DECLS extern "C" {
#define PMC_END_DECLS }
#else
#define PMC_BEGIN_DECLS
#define PMC_END_DECLS
#endif

PMC_BEGIN_DECLS

/* Calls return 0 or one of these. pmc_last_error() has the cause and the fix. */
enum pmc_error {
    PMC_OK = 0,
    PMC_EINVAL = -1,       /* NULL, a short buffer, or text that does not parse */
    PMC_ENOMEM = -2,       /* out of memory */
    PMC_ESTATE = -3,       /* not allowed in this state: running, stopped or empty */
    PMC_ENAME = -4,        /* no event, metric or component has this name */
    PMC_EUNAVAIL = -5,     /* the name is known, but this machine cannot count it */
    PMC_EPERM = -6,        /* this user or container may not count it */
    PMC_ENOFIT = -7,       /* the events need more counters than there are */
    PMC_EBUSY = -8,        /* another event or tool uses a counter that is needed */
    PMC_EFILES = -9,       /* out of file descriptors */
    PMC_ESHARED = -10,     /* values were written, but some are estimates */
    PMC_ENOTCOUNTED = -11, /* values were written, but some are PMC_NO_VALUE */
    PMC_EFORKED = -12,     /* the object belongs to the parent of this process */
    PMC_ELIMIT = -13,      /* past one of the library's stated limits */
    PMC_ETARGET = -14,     /* no such process, thread, CPU or topology object */
    PMC_ESYSTEM = -15      /* any other failure of the system */
};

/* The accuracy of a value. */
enum pmc_status { PMC_EXACT, PMC_ESTIMATED, PMC_SIMULATED, PMC_NOT_COUNTED };

/* The value of an event that was not counted. */
#define PMC_NO_VALUE UINT64_MAX

/* This thread's last failure, with cause and fix; "" if none. Valid until its next call. */
PMC_API const char *pmc_last_error(void);

/* A short fixed description of a code. */
PMC_API const char *pmc_strerror(int code);

/* "exact", "estimated", "simulated" or "not-counted". */
PMC_API const char *pmc_status_name(enum pmc_status status);

/* The version of the library that is loaded, such as "0.2.0". */
PMC_API const char *pmc_version(void);

PMC_END_DECLS

#endif
