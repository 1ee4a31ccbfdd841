/* The variables in which pmc_run names the region that encloses a program without markers. */
#ifndef PMC_LIB_UTIL_OUTER_REGION_H
#define PMC_LIB_UTIL_OUTER_REGION_H

#define OUTER_REGION_VARIABLE "PMC_RUN_REGION"         /* from start-up to exit */
#define MPI_OUTER_REGION_VARIABLE "PMC_RUN_MPI_REGION" /* from MPI_Init to MPI_Finalize */

#endif
