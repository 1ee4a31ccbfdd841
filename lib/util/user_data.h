/* The directory for one user's files: $XDG_DATA_HOME/pmcapi, or ~/.local/share/pmcapi. */
#ifndef PMC_LIB_UTIL_USER_DATA_H
#define PMC_LIB_UTIL_USER_DATA_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* The path of `name` in that directory. Returns false if neither XDG_DATA_HOME nor HOME is set, or
 * the path is too long. */
static inline bool get_user_data_path(char path[PATH_MAX], const char *name)
{
    const char *base = secure_getenv("XDG_DATA_HOME");
    bool uses_home = !base || *base != '/';

    if (uses_home)
        base = secure_getenv("HOME");
    return base && *base &&
           snprintf(path, PATH_MAX, "%s%s/pmcapi/%s", base, uses_home ? "/.local/share" : "",
                    name) < PATH_MAX;
}

#endif
