#include "common/topdown.h"

#include "common/table.h"
#include "util/compiler.h"

#include <ctype.h>
#include <string.h>

constexpr double MIN_BOTTLENECK_PERCENT = 10;
constexpr int MAX_LEVEL = 16; /* also ends a cycle of parents */
constexpr size_t NO_NODE = SIZE_MAX;

struct tree {
    const struct topdown_node *nodes;
    size_t count;
    int indent;
    struct table *table;
};

/* The suffix "@PMU" of a metric of a hybrid CPU, or "". Each core type has its own tree. */
static const char *get_core_type(const char *name)
{
    return strchrnul(name, '@');
}

static const char *skip_prefix(const char *name)
{
    if (strncasecmp(name, "vendor::", strlen("vendor::")) == 0)
        name += strlen("vendor::");
    return strncasecmp(name, "tma_", strlen("tma_")) == 0 ? name + strlen("tma_") : name;
}

static int normalize_character(char character)
{
    return character == '_' ? '-' : tolower((unsigned char)character);
}

/* Ignores the core type. */
static bool is_same_name(const char *first, const char *second)
{
    first = skip_prefix(first);
    second = skip_prefix(second);
    for (; !strchr("@", *first) && normalize_character(*first) == normalize_character(*second);
         first++)
        second++;
    return strchr("@", *first) && strchr("@", *second);
}

bool is_topdown_root(const char *name)
{
    static const char *const roots[] = {"retiring", "bad-speculation", "frontend-bound",
                                        "backend-bound", "smt-contention"};

    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        if (is_same_name(name, roots[i]))
            return true;
    return false;
}

/* Prefers the exact spelling, because a built-in and a vendor's category may both be present. */
static size_t find_parent(const struct topdown_node *nodes, size_t count, size_t index)
{
    const char *parent = nodes[index].parent;
    size_t match = NO_NODE;

    if (!parent || !*parent || is_topdown_root(nodes[index].name))
        return NO_NODE;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(nodes[i].name, parent) == 0)
            return i;
        if (is_same_name(nodes[i].name, parent) &&
            strcmp(get_core_type(nodes[i].name), get_core_type(parent)) == 0)
            match = i;
    }
    return match;
}

bool is_topdown_node(const struct topdown_node *nodes, size_t count, size_t index)
{
    for (int level = 0; level < MAX_LEVEL && index != NO_NODE; level++) {
        if (is_topdown_root(nodes[index].name))
            return true;
        index = find_parent(nodes, count, index);
    }
    return false;
}

/* The children of NO_NODE are the categories of level 1. */
static bool is_child(const struct tree *tree, size_t index, size_t parent)
{
    return parent == NO_NODE ? is_topdown_root(tree->nodes[index].name)
                             : find_parent(tree->nodes, tree->count, index) == parent;
}

static size_t find_bottleneck(const struct tree *tree, const char *core_type, size_t parent,
                              int level)
{
    size_t largest = NO_NODE;

    for (size_t i = 0; i < tree->count && level < MAX_LEVEL; i++) {
        const struct topdown_node *node = &tree->nodes[i];
        if (node->value.status != PMC_NOT_COUNTED && node->value.value >= MIN_BOTTLENECK_PERCENT &&
            !is_same_name(node->name, "retiring") &&
            strcmp(get_core_type(node->name), core_type) == 0 && is_child(tree, i, parent) &&
            (largest == NO_NODE || node->value.value > tree->nodes[largest].value.value))
            largest = i;
    }
    return largest == NO_NODE ? parent : find_bottleneck(tree, core_type, largest, level + 1);
}

static void add_children(struct tree *tree, size_t parent, int level)
{
    for (size_t i = 0; i < tree->count && level < MAX_LEVEL; i++) {
        const struct pmc_metric_value *value = &tree->nodes[i].value;
        if (!is_child(tree, i, parent))
            continue;
        table_add_cell(tree->table, "%*s%s", tree->indent + 2 * level, "", tree->nodes[i].name);
        if (value->status == PMC_NOT_COUNTED)
            table_add_string(tree->table, "not counted");
        else
            table_add_cell(tree->table, "%s%.1f%%", value->status == PMC_ESTIMATED ? "~" : "",
                           value->value);
        table_add_string(tree->table, value->status == PMC_SIMULATED ? "(simulated)" : "");
        size_t bottleneck = find_bottleneck(tree, get_core_type(tree->nodes[i].name), NO_NODE, 0);
        table_add_string(tree->table, i == bottleneck ? "<- bottleneck" : "");
        add_children(tree, i, level + 1);
    }
}

void print_topdown_tree(FILE *out, int indent, const struct topdown_node *nodes, size_t count)
{
    struct tree tree = {nodes, count, .indent = indent, .table = table_create("lrll")};

    add_children(&tree, NO_NODE, 0);
    table_print(tree.table, out);
}
