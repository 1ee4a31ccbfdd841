/* What the metrics of a set need: the catalog, metric evaluation, and matching of event names. */
#ifndef PMC_LIB_EVENT_METRIC_H
#define PMC_LIB_EVENT_METRIC_H

#include "event/catalog.h"

/* Finds `event` among `count` names, under any of its spellings, and stores its index. */
typedef const char *name_fn(const void *names, size_t index);
bool pmc__metric_find_event(size_t *index, const char *event, name_fn *get_name, const void *names,
                            size_t count);

/* The name_fn for an array of strings. */
name_fn pmc__get_array_name;

#endif
