/* Reads a report file for a caller that stores the rows in a form of its own. */
#ifndef PMC_LIB_REPORT_READ_H
#define PMC_LIB_REPORT_READ_H

#include "report/report.h"

/* It may replace thread->rows with another allocation in the report's heap. */
typedef void thread_visitor(struct thread *thread);

/* Like pmc__report_read(), but calls `visit`, unless it is nullptr, as soon as the rows of a thread
 * have been read and sorted. */
bool pmc__report_read_threads(struct report *report, FILE *file, thread_visitor *visit);

#endif
