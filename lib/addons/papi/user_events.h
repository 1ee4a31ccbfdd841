/* The events of PAPI_USER_EVENTS_FILE. Each becomes a user-defined preset of libpmcapi. */
#ifndef PMC_LIB_ADDONS_PAPI_USER_EVENTS_H
#define PMC_LIB_ADDONS_PAPI_USER_EVENTS_H

#include "addons/papi/names.h"

/* Immutable, and never freed. */
struct user_event {
    const struct user_event *next; /* the previous definition of any name */
    char *name, *description;
    char *reason; /* "FILE:LINE: cause" if the definition cannot be used; else null */
    struct translation translation;
};

/* Returns the latest definition of `name`, or null. */
const struct user_event *pmc__papi_find_user_event(const char *name);

/* A faulty definition is not an error here; its event fails when it is used. If the file cannot be
 * read or a line defines no event, the other lines are loaded and the result is an error. */
int pmc__papi_load_user_events(const char *path);

/* Loads the file of the environment variable once. As in PAPI, an error does not fail a call. */
void pmc__papi_load_environment_file(void);

/* Returns "FILE[:LINE]: cause" for the last such error, or null. */
const char *pmc__papi_get_user_file_error(void);

#endif
