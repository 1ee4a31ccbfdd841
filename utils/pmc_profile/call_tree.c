/* Prints the stacks of a report as a tree, from callers to callees. */
#include "report.h"

#include "common/table.h"
#include "common/tool.h"
#include "util/compiler.h"

constexpr double MIN_PERCENT = 1;

/* A range of the sorted stacks whose outer frames are equal. */
struct subtree {
    void *const *stacks;
    size_t count;
    uint64_t events, self_events;
};

static int compare_subtrees(const void *first, const void *second)
{
    const struct subtree *a = first, *b = second;

    return COMPARE(b->events, a->events) ?: COMPARE(a->stacks, b->stacks);
}

/* Divides `parent` by the frame at `level`. Returns the number of `children`. */
static size_t split_subtree(const struct subtree *parent, size_t level, struct subtree *children)
{
    const char *previous_name = nullptr;
    size_t count = 0;

    for (size_t i = 0; i < parent->count; i++) {
        struct folded_stack stack = folded_get_stack(parent->stacks[i]);

        if (stack.depth == level)
            continue;
        if (stack.names[level] != previous_name)
            children[count++].stacks = parent->stacks + i;
        previous_name = stack.names[level];
        children[count - 1].count++;
        children[count - 1].events += stack.events;
        children[count - 1].self_events += stack.depth == level + 1 ? stack.events : 0;
    }
    return count;
}

static void add_children(struct table *table, const struct report *report,
                         const struct subtree *parent, size_t level)
{
    struct subtree *children = TOOL_ALLOCATE(struct subtree, parent->count);
    size_t count = split_subtree(parent, level, children);

    qsort(children, count, sizeof *children, compare_subtrees);
    for (size_t i = 0; i < count && report_get_percent(report, children[i].events) >= MIN_PERCENT;
         i++) {
        table_add_cell(table, "%.2f%%", report_get_percent(report, children[i].events));
        table_add_cell(table, "%.2f%%", report_get_percent(report, children[i].self_events));
        table_add_cell(table, "%*s%s", (int)level, "",
                       folded_get_stack(children[i].stacks[0]).names[level]);
        add_children(table, report, &children[i], level + 1);
    }
    free(children);
}

void report_write_call_tree(const struct report *report, FILE *out)
{
    void **stacks = folded_sort_stacks(&report->stacks);
    struct table *table = table_create("rrl");

    table_add_cell(table, "inclusive");
    table_add_cell(table, "self");
    table_add_cell(table, "call tree, down to %.0f%%", MIN_PERCENT);
    add_children(table, report, &(struct subtree){stacks, report->stacks.stacks.count}, 0);
    fputc('\n', out);
    table_print(table, out);
    free(stacks);
}
