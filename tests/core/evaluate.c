/* The evaluation of values, on synthetic raw counts that no test machine would produce. */
#include "support/support.h"

#include "set/evaluate.h"
#include "set/set_event.h"

#include <stdlib.h>

enum { MAX_EVENTS = 2 };

struct example {
    struct raw_count from[MAX_EVENTS], to[MAX_EVENTS];
    int64_t weights[MAX_EVENTS];
    bool two_core_types;
    uint64_t value;
    enum pmc_status status;
};

static const struct example cases[] = {
    /* A scaled total falls from 2000 to 1100 here, while the interval has 100 events. */
    {{{1000, 200, 100}}, {{1100, 2100, 2000}}, {1, 0}, false, 100, PMC_EXACT},
    /* No product overflows. */
    {{{0}},
     {{UINT64_C(1) << 60, UINT64_C(1) << 62, UINT64_C(1) << 61}},
     {1, 0},
     false,
     UINT64_C(1) << 61,
     PMC_ESTIMATED},
    {{{0}}, {{0, 500, 0}}, {1, 0}, false, PMC_NO_VALUE, PMC_NOT_COUNTED},
    {{{0}}, {{7, 0, 0}}, {1, 0}, false, 7, PMC_EXACT},
    {{{0}}, {{0, 9, 9, COUNT_LOST}}, {1, 0}, false, PMC_NO_VALUE, PMC_NOT_COUNTED},
    {{{0}}, {{7, 9, 9, COUNT_INCOMPLETE}}, {1, 0}, false, 7, PMC_ESTIMATED},
    /* Presets: a weighted sum, a negative sum, and terms that were multiplexed separately. */
    {{{0}}, {{10, 9, 9}, {3, 9, 9}}, {2, -4}, false, 8, PMC_EXACT},
    {{{0}}, {{10, 9, 9}, {6, 9, 9}}, {2, -4}, false, 0, PMC_ESTIMATED},
    {{{0}}, {{500, 8000, 4000}, {250, 8000, 2000}}, {1, 1}, false, 2000, PMC_ESTIMATED},
    /* Core types are added unscaled, and the sum is scaled only for the time when neither ran. */
    {{{0}}, {{3000, 8000, 2000}, {1000, 8000, 6000}}, {1, 1}, true, 4000, PMC_EXACT},
    {{{0}}, {{3000, 8000, 1000}, {1000, 8000, 3000}}, {1, 1}, true, 8000, PMC_ESTIMATED},
};

TEST_LOOP(raw_counts_give_a_value_and_its_status, COUNT_OF(cases))
{
    const struct example *test = &cases[_i];
    const struct target thread = {.cpu = -1};
    const struct counter counter = {};
    struct operand operands[MAX_EVENTS];
    struct set_event set_event = {.event = &(struct event){.scale = 1},
                                  .operands = operands,
                                  .operand_count = test->weights[1] ? 2 : 1};

    for (size_t i = 0; i < MAX_EVENTS; i++)
        operands[i] = (struct operand){.counter = &counter,
                                       .target = &thread,
                                       .raw_count_index = i,
                                       .weight = test->weights[i],
                                       .starts_target = i == 0,
                                       .starts_subcounter = i == 0 || test->two_core_types};
    /* The second round uses the plain sum. */
    for (int round = 0; round < 2; round++) {
        struct pmc_value value = pmc__set_event_evaluate(
            &set_event, &(struct interval){.from = test->from, .to = test->to});
        ck_assert_uint_eq(value.value, test->value);
        ck_assert_int_eq(value.status, test->status);
        set_event.is_plain_sum = set_event.operand_count == 1;
    }
}

/* Usually a counter that ran all the time; otherwise one that stopped, was multiplexed or was
 * lost. */
static struct raw_count make_random_raw_count(unsigned *seed, uint64_t elapsed_ns)
{
    int outcome = rand_r(seed) % 24;
    uint64_t enabled = outcome == 0 ? 0 : outcome == 1 ? elapsed_ns / 2 : elapsed_ns;
    uint64_t running = outcome == 2 ? 0 : outcome == 3 ? enabled / 3 : enabled;

    return (struct raw_count){(uint64_t)rand_r(seed), enabled, running,
                              outcome == 4   ? COUNT_LOST
                              : outcome == 5 ? COUNT_INCOMPLETE
                                             : 0};
}

TEST(the_plain_sum_equals_the_general_evaluation)
{
    enum { TARGETS = 4, ELAPSED_NS = 50000000 };
    const struct target targets[] = {{.cpu = -1}, {.tid = -1}};
    struct operand operands[TARGETS];
    struct raw_count raw_counts[TARGETS];
    unsigned seed = 2027;
    int exact = 0;

    for (int round = 0; round < 2000; round++) {
        const struct counter counter = {.multiplex = round & 2};
        struct set_event set_event = {.event = &(struct event){.scale = 1},
                                      .operands = operands,
                                      .operand_count = 1 + (size_t)rand_r(&seed) % TARGETS};
        struct interval interval = {
            .to = raw_counts, .elapsed_ns = ELAPSED_NS, .has_unmonitored_cpus = round % 31 == 0};
        for (size_t i = 0; i < TARGETS; i++) {
            operands[i] = (struct operand){&counter, &targets[round & 1], i, 1, 0, true, true};
            raw_counts[i] = make_random_raw_count(&seed, ELAPSED_NS);
        }
        struct pmc_value general = pmc__set_event_evaluate(&set_event, &interval);
        set_event.is_plain_sum = true;
        struct pmc_value plain = pmc__set_event_evaluate(&set_event, &interval);
        EXPECT(plain.value == general.value && plain.raw == general.raw &&
                   plain.time_enabled == general.time_enabled &&
                   plain.time_running == general.time_running &&
                   plain.coverage == general.coverage && plain.status == general.status,
               "round %d differs", round);
        exact += plain.status == PMC_EXACT;
    }
    EXPECT_RANGE(exact, 500, 1500);
}
