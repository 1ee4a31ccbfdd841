#ifndef PMC_LIB_UTIL_PREFAULT_H
#define PMC_LIB_UTIL_PREFAULT_H

/* Reads each page of the library's code and constants, so that no later call causes a page fault
 * there. It takes no lock. */
void pmc__prefault_library(void);

#endif
