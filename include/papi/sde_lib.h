/* PAPI's software-defined events, served by pmcapi. The counter COUNTER of LIBRARY is the event
 * "sde:::LIBRARY::COUNTER" in the PAPI interface, and "app::LIBRARY::COUNTER" in pmcapi's own.
 * There, a byte other than letters, digits and "_.:-" is written as "-" and two hexadecimal
 * digits, and the result has at most 127 bytes. */
#ifndef PMCAPI_PAPI_SDE_LIB_H
#define PMCAPI_PAPI_SDE_LIB_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define PAPI_SDE_VERSION_NUMBER(major, minor) ((major) << 16 | (minor))
#define PAPI_SDE_VERSION PAPI_SDE_VERSION_NUMBER(1, 0)

/* Flags of `mode`. A DELTA counter must not decrease, and an INSTANT one must not be negative. */
#define PAPI_SDE_RO 0
#define PAPI_SDE_RW 1 /* accepted, but PAPI_write does not change the counter */
#define PAPI_SDE_DELTA 0
#define PAPI_SDE_INSTANT 0x10

/* Values of `type`. */
#define PAPI_SDE_long_long 0
#define PAPI_SDE_int 1
#define PAPI_SDE_double 2 /* these two give SDE_ECMP */
#define PAPI_SDE_float 3

#define SDE_OK 0
#define SDE_EINVAL (-1)
#define SDE_ENOMEM (-2)
#define SDE_ECMP (-4) /* not supported */
#define SDE_ENOEVNT (-7)
#define SDE_EMISC (-14)

typedef void *papi_handle_t;

/* It may run on any thread and in a signal handler. */
typedef long long (*papi_sde_fptr_t)(void *argument);

/* Shutdown unregisters every counter of the library. */
papi_handle_t papi_sde_init(const char *library_name);
int papi_sde_shutdown(papi_handle_t library);

/* Counters whose value the library keeps. After unregistration, a counter has its last value. */
int papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type,
                              void *variable);
int papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *argument);
int papi_sde_unregister_counter(papi_handle_t library, const char *name);
#define papi_sde_register_fp_counter papi_sde_register_counter_cb
#define papi_sde_destroy_counter papi_sde_unregister_counter

/* Counters whose value pmcapi keeps. An increment takes no lock. A negative increment of a DELTA
 * counter gives SDE_EINVAL. */
int papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **counter);
int papi_sde_inc_counter(void *counter, long long increment);
int papi_sde_reset_counter(void *counter);
void *papi_sde_get_counter_handle(papi_handle_t library, const char *name);

int papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description);

/* Groups, recorders and counting sets give SDE_ECMP, and their events cannot be added. */
#define PAPI_SDE_SUM 0
#define PAPI_SDE_MAX 1
#define PAPI_SDE_MIN 2
int papi_sde_add_counter_to_group(papi_handle_t library, const char *name, const char *group,
                                  uint32_t flags);
int papi_sde_create_recorder(papi_handle_t library, const char *name, size_t size,
                             int (*compare)(const void *, const void *), void **recorder);
int papi_sde_record(void *recorder, size_t size, const void *value);
int papi_sde_reset_recorder(void *recorder);
int papi_sde_create_counting_set(papi_handle_t library, const char *name, void **set);
int papi_sde_counting_set_insert(void *set, size_t size, size_t key_size, const void *element,
                                 uint32_t type_id);
int papi_sde_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id);
#define papi_sde_destroy_counting_set papi_sde_unregister_counter

int papi_sde_compare_int(const void *left, const void *right);
int papi_sde_compare_long_long(const void *left, const void *right);
int papi_sde_compare_float(const void *left, const void *right);
int papi_sde_compare_double(const void *left, const void *right);

/* The functions as a table, through which a library declares its counters in its hook. */
typedef struct papi_sde_fptr_struct_s {
    papi_handle_t (*init)(const char *);
    int (*shutdown)(papi_handle_t);
    int (*register_counter)(papi_handle_t, const char *, int, int, void *);
    int (*register_counter_cb)(papi_handle_t, const char *, int, int, papi_sde_fptr_t, void *);
    int (*unregister_counter)(papi_handle_t, const char *);
    int (*describe_counter)(papi_handle_t, const char *, const char *);
    int (*add_counter_to_group)(papi_handle_t, const char *, const char *, uint32_t);
    int (*create_counter)(papi_handle_t, const char *, int, void **);
    int (*inc_counter)(void *, long long);
    int (*create_recorder)(papi_handle_t, const char *, size_t, int (*)(const void *, const void *),
                           void **);
    int (*create_counting_set)(papi_handle_t, const char *, void **);
    int (*counting_set_insert)(void *, size_t, size_t, const void *, uint32_t);
    int (*counting_set_remove)(void *, size_t, const void *, uint32_t);
    int (*record)(void *, size_t, const void *);
    int (*reset_recorder)(void *);
    int (*reset_counter)(void *);
    void *(*get_counter_handle)(papi_handle_t, const char *);
} papi_sde_fptr_struct_t;
#define register_fp_counter register_counter_cb
#define destroy_counter unregister_counter

#define POPULATE_SDE_FPTR_STRUCT(table)                                            \
    do {                                                                           \
        papi_sde_fptr_struct_t pmc_sde_functions = {papi_sde_init,                 \
                                                    papi_sde_shutdown,             \
                                                    papi_sde_register_counter,     \
                                                    papi_sde_register_counter_cb,  \
                                                    papi_sde_unregister_counter,   \
                                                    papi_sde_describe_counter,     \
                                                    papi_sde_add_counter_to_group, \
                                                    papi_sde_create_counter,       \
                                                    papi_sde_inc_counter,          \
                                                    papi_sde_create_recorder,      \
                                                    papi_sde_create_counting_set,  \
                                                    papi_sde_counting_set_insert,  \
                                                    papi_sde_counting_set_remove,  \
                                                    papi_sde_record,               \
                                                    papi_sde_reset_recorder,       \
                                                    papi_sde_reset_counter,        \
                                                    papi_sde_get_counter_handle};  \
        (table) = pmc_sde_functions;                                               \
    } while (0)

/* The library defines this function; pmcapi does not call it. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *functions);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
