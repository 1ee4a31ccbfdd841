/* One powercap zone, as a count of microjoules that does not wrap around. */
#ifndef PMC_COMPONENTS_POWERCAP_ENERGY_COUNTER_H
#define PMC_COMPONENTS_POWERCAP_ENERGY_COUNTER_H

#include "count/count.h"

#define POWERCAP_DIRECTORY "/sys/class/powercap"

struct energy_counter;

/* `zone` is a subdirectory of POWERCAP_DIRECTORY. `name` is the event's name, for messages. */
[[nodiscard]] int pmc__energy_counter_open(struct energy_counter **result, const char *zone,
                                           const char *name);
void pmc__energy_counter_close(struct energy_counter *counter);

/* Thread-safe and async-signal-safe. An interval with a suspend or a possibly missed wraparound is
 * excluded from both the count and the time running. */
struct raw_count pmc__energy_counter_read(struct energy_counter *counter);

#endif
