/* The text of builtin.pmc: the metrics and groups that the library defines. It has no NUL. */
#ifndef PMC_LIB_DEFINITIONS_BUILTIN_H
#define PMC_LIB_DEFINITIONS_BUILTIN_H

#include <stddef.h>

extern const char pmc__built_in_definitions[];
extern const size_t pmc__built_in_definitions_size;

#endif
