/* Formulas: arithmetic over event counts. The language includes perf's metric expressions, and
 * docs/metrics.md describes it. */
#ifndef PMC_LIB_DEFINITIONS_FORMULA_H
#define PMC_LIB_DEFINITIONS_FORMULA_H

#include <stddef.h>

enum {
    FORMULA_LIMIT = 32768,
    FORMULA_EVENT_LIMIT = 128,
    FORMULA_VARIABLE_LIMIT = 128,
    FORMULA_DEPTH_LIMIT = 64
};

struct formula {
    struct step *steps;
    size_t step_count;
    char **events; /* without duplicates, in the order of first use */
    size_t event_count;
    bool uses_seconds, uses_tsc, uses_calls;
    bool has_constants; /* machine constants that were not replaced; they evaluate to NaN */
};

/* NaN represents an unknown value. */
struct formula_input {
    double events[FORMULA_EVENT_LIMIT];
    double seconds, tsc_hz, calls;
};

/* perf's literals, such as #smt_on, and its functions of one event name or CPU ID. */
enum machine_constant : unsigned char {
    CONSTANT_SMT_ON,
    CONSTANT_CORE_WIDE,
    CONSTANT_HAS_PMEM,
    CONSTANT_NUM_CPUS,
    CONSTANT_NUM_CPUS_ONLINE,
    CONSTANT_NUM_CORES,
    CONSTANT_NUM_DIES,
    CONSTANT_NUM_PACKAGES,
    CONSTANT_SLOTS,
    CONSTANT_SYSTEM_TSC_FREQ,
    CONSTANT_HAS_EVENT,
    CONSTANT_SOURCE_COUNT,
    CONSTANT_STRCMP_CPUID_STR,
    NO_CONSTANT
};

/* On failure there is nothing to free. */
[[nodiscard]] int pmc__formula_parse(struct formula *formula, const char *text);
void pmc__formula_free(struct formula *formula);

/* Overwrites with spaces what a constant condition makes unreachable in `text`, so that its events
 * are not counted. */
[[nodiscard]] int pmc__formula_prune(char *text);

/* Returns NaN if the result depends on a division by zero or an overflow. Async-signal-safe. */
double pmc__formula_evaluate(const struct formula *formula, const struct formula_input *input);

/* Whether the formula is a sum of constant multiples of its events. */
bool pmc__formula_is_linear(const struct formula *formula);

/* Whether `text` is a single event name that needs no quotes in a formula. */
bool pmc__formula_is_name(const char *text);

/* Whether `name` has a fixed meaning in formulas, as `seconds` and `min` do. */
bool pmc__formula_is_keyword(const char *name);

/* The machine constant at the start of `text`, or NO_CONSTANT. */
enum machine_constant pmc__formula_find_constant(const char *text);

/* Converts the spelling of perf's expressions, "cpu@a\,b\=1@", to "cpu/a,b=1/" in place. */
void pmc__formula_unescape_name(char *name);

/* `token` is an unquoted name, or a machine constant with its argument. To keep it, the callback
 * leaves *replacement null. Otherwise it stores a string that the caller frees. */
typedef int replace_fn(char **replacement, const char *token, void *context);

/* Copies `text` with the replacements, in parentheses where necessary. The caller frees *result,
 * which is null on failure. */
[[nodiscard]] int pmc__formula_replace(char **result, const char *text, replace_fn *replace,
                                       void *context);

#endif
