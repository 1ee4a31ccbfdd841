/* The start-up and the hardware summary that PAPI's tools share. Scripts parse the output of these
 * tools, so its labels and columns are PAPI's. */
#ifndef PMC_LIB_ADDONS_PAPI_TOOLS_HEADER_H
#define PMC_LIB_ADDONS_PAPI_TOOLS_HEADER_H

#include <papi/papi.h>

constexpr int LINE_WIDTH = 80;

/* If `result` is negative, prints `subject` and the cause, and exits with 1. */
void exit_on_error(int result, const char *subject);

/* Prints `label` and the library's version. */
void print_version(const char *label);

/* Prints a line of LINE_WIDTH times `character`. */
void print_rule(char character);

/* Initialises the library, and prints `title` and the hardware summary. */
void print_header(const char *title);

/* Exits if `name` is not an event. */
void get_named_event_info(const char *name, PAPI_event_info_t *info);

/* Flushes standard output, and returns the exit status. */
int finish_output(void);

#endif
