#ifndef PMC_UTILS_PMC_AVAIL_ROOFLINE_H
#define PMC_UTILS_PMC_AVAIL_ROOFLINE_H

/* --roofline: measures the peak FLOP rates and bandwidths, prints them, and saves them for
 * pmc_report. Returns the exit status. */
int print_roofline(bool json);

#endif
