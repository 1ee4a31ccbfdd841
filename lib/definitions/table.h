/* The native events of each preset on one family of cores. A table lists only the presets that
 * differ from its parent's. All terms of a sum must fit the core's counters at the same time. */
#ifndef PMC_LIB_DEFINITIONS_TABLE_H
#define PMC_LIB_DEFINITIONS_TABLE_H

#include <stddef.h>
#include <stdint.h>

/* The code of a term whose name is another preset or a generic event. */
constexpr uint64_t BY_NAME = UINT64_MAX;

struct table_term {
    int weight;       /* 0 ends the sum */
    bool per_vector;  /* the weight is the SVE length in units of 128 bits, at most this one */
    const char *name; /* the vendor's name of the event */
    uint64_t code;    /* perf's raw code */
};

struct table_entry {
    const char *preset;             /* null ends the table */
    const struct table_term *terms; /* null if no events count the quantity */
    const char *note;               /* how it differs from the description, or why it is omitted */
    bool validated;                 /* tested against a loop of known count on real hardware */
    bool replaces_generic; /* the generic event of this name is missing, or wrong in some kernels */
};

struct table {
    const char *key;  /* for `cpu` lines in a definitions file; null for a base table */
    const char *name; /* the display name */
    const struct table *parent;
    const struct table_entry *entries;
};

// clang-format off
#define TERM(weight, name, code) {weight, false, name, code}
#define SVE_TERM(weight, name, code) {weight, true, name, code}
#define NAMED(weight, name) TERM(weight, name, BY_NAME)

/* The entries of a table, each followed by a comma. */
#define ENTRIES(...) (const struct table_entry[]){__VA_ARGS__ {}}

/* The fields of an entry that follow the preset's name. */
#define SUM(...) .terms = (const struct table_term[]){__VA_ARGS__, {0}}
#define NATIVE(name, code) SUM(TERM(1, name, code))
#define SAME_AS(name) SUM(NAMED(1, name))
#define OMITTED(reason) .note = (reason)

// clang-format on

/* Which CPUs use a table. The first row that matches wins. */
struct model {
    const char *ids; /* space-separated shell patterns; null ends the list */
    const char *pmu; /* on a hybrid CPU, the PMU of this core type; otherwise null */
    const struct table *table;
};

extern const struct model pmc__intel_models[], pmc__amd_models[], pmc__arm_models[],
    pmc__power_models[], pmc__mips_models[];

/* Presets that are sums of others: the root of every table. */
extern const struct table pmc__common_table;

/* The kernel's generic events, for a CPU with no table. */
extern const struct table pmc__generic_table;

#endif
