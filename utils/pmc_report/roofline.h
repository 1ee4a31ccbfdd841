/* The position of each region under the roofs that `pmc_avail --roofline` measured. */
#ifndef PMC_UTILS_PMC_REPORT_ROOFLINE_H
#define PMC_UTILS_PMC_REPORT_ROOFLINE_H

#include "run.h"

/* From the fastest to the slowest. */
enum memory_level { LEVEL_L1, LEVEL_L2, LEVEL_L3, LEVEL_MEMORY, LEVEL_COUNT };
extern const char *const memory_level_names[LEVEL_COUNT];

/* The limits of some cores of one host. A bandwidth is 0 if the machine lacks that level. */
struct roof {
    double cores;
    double double_flops_per_second, single_flops_per_second;
    double bytes_per_second[LEVEL_COUNT];
};

struct roofline_point {
    const char *name;
    uint32_t depth;
    double share;
    double intensity;        /* FLOP per byte */
    double flops_per_second; /* for each host */
    struct roof roof;        /* for its threads on each host */
    const char *bound;       /* "compute", or the slowest level that can supply its bytes */
    double roof_percent;     /* of that bound */
    bool is_single, is_exact;
};

struct roofline {
    char *machine; /* printable: the host and CPU of the roofs */
    char *sources; /* the formulas of the FLOPs and bytes */
    struct roof one_core, all_cores;
    struct roofline_point *points;
    size_t point_count;
};

/* Reads the roofs from `path`, or if that is nullptr from the saved file of the run's host or of
 * one with the same CPU. Exits if there is none, or if no region has both FLOPs and bytes. */
struct roofline create_roofline(struct run *run, const struct view *view, const char *path);
void free_roofline(struct roofline *roofline);

void print_roofline(const struct roofline *roofline, const struct view *view);

/* roofs.c: sets `machine` and the two roofs. */
void load_roofs(struct roofline *roofline, const struct report *report, const char *path);

#endif
