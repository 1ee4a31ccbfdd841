/* Prints top-down metrics as a tree, for a terminal. These functions exit if out of memory. */
#ifndef PMC_UTILS_COMMON_TOPDOWN_H
#define PMC_UTILS_COMMON_TOPDOWN_H

#include <pmcapi/metric.h>
#include <stdio.h>

/* A metric, which need not be a top-down metric. */
struct topdown_node {
    const char *name;
    const char *parent;            /* the name of another node; nullptr or "" at level 1 */
    struct pmc_metric_value value; /* in percent */
};

/* Whether `name` is a category of level 1, with or without "tma_", and with '-' or '_'. */
bool is_topdown_root(const char *name);

/* Whether nodes[index] is a category of level 1, or a descendant of one in `nodes`. */
bool is_topdown_node(const struct topdown_node *nodes, size_t count, size_t index);

/* Prints the nodes for which is_topdown_node() is true, each line after `indent` spaces. The
 * bottleneck is found from the largest category of level 1 other than retiring, through the largest
 * child at each level, for as long as the value is at least 10%. */
void print_topdown_tree(FILE *out, int indent, const struct topdown_node *nodes, size_t count);

#endif
