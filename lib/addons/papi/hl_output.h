/* The directory papi_hl_output, and PAPI's keys in the reports that regions write there. */
#ifndef PMC_LIB_ADDONS_PAPI_HL_OUTPUT_H
#define PMC_LIB_ADDONS_PAPI_HL_OUTPUT_H

#include "addons/papi/names.h"

/* Creates every missing directory of `path` up to its last slash. */
void pmc__papi_make_directories(char *path);

/* Configures regions to count `events`, which may be null, and to write into papi_hl_output in the
 * directory `parent`. Does nothing if the program has already begun a region. */
void pmc__papi_configure_output(const char *events, const char *parent);

/* Records that regions count the event `papi_name` as `translation`. Call it only before
 * pmc__papi_configure_output(). */
void pmc__papi_add_output_name(const char *papi_name, const struct translation *translation);

#endif
