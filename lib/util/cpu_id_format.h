/* The spelling of CPU IDs, which the library and the importer of vendor tables share. */
#ifndef PMC_LIB_UTIL_CPU_ID_FORMAT_H
#define PMC_LIB_UTIL_CPU_ID_FORMAT_H

#include <stdio.h>

enum { CPU_ID_SIZE = 64 };

static inline void format_x86_cpu_id(char id[CPU_ID_SIZE], const char *vendor, unsigned family,
                                     unsigned model)
{
    snprintf(id, CPU_ID_SIZE, "%s-%x-%02x", vendor, family, model);
}

static inline void format_arm_cpu_id(char id[CPU_ID_SIZE], unsigned midr)
{
    snprintf(id, CPU_ID_SIZE, "arm-%02x-%03x", midr >> 24, midr >> 4 & 0xfff);
}

/* The variant and the revision of a MIDR, as one number that grows with both. */
static inline unsigned get_arm_revision(unsigned midr)
{
    return (midr >> 16 & 0xf0) | (midr & 0xf);
}

#endif
