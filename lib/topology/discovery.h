/* Runs hwloc's discovery. */
#ifndef PMC_LIB_TOPOLOGY_DISCOVERY_H
#define PMC_LIB_TOPOLOGY_DISCOVERY_H

#include <hwloc.h>

/* `online` is the kernel's list of online CPUs, and is empty if unknown. A topology that hwloc's
 * environment variables select is used only if it has those CPUs, in the sockets that sysfs
 * reports. On success the caller destroys *machine. */
[[nodiscard]] int pmc__discover_topology(hwloc_topology_t *machine, hwloc_const_bitmap_t online);

#endif
