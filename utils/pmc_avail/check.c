/* pmc_avail --check: compares the counts of events with the known counts of loops. */
#include "pmc_avail/avail.h"
#include "pmc_avail/check_loops.h"

#include <math.h>
#include <sys/utsname.h>

/* An interrupt or another process can disturb one run. An incorrect event fails every run. */
constexpr int MAX_ATTEMPTS = 3;
constexpr int LINE_WIDTH = 96;

/* Counts for one iteration. If `is_scaled`, they are multiplied by the work size of the loop. */
struct check {
    const char *event;
    const struct loop *loop;
    bool is_scaled;
    double expected; /* NAN where only bounds are known */
    double low, high;
};

#define EXACTLY(count) (count), (count) * 0.99, (count) * 1.01
/* An FMA does two operations on each element. */
#define FMA_FLOPS(type) EXACTLY(2.0 / sizeof(type))
#define NEAR_ZERO 0, 0, 0.01
#define AT_LEAST(count) NAN, (count), INFINITY
/* Page walks and prefetches add misses of their own. */
#define ONE_MISS 1, 0.5, 3

static const struct check checks[] = {
    {"instructions", &empty_loop, true, EXACTLY(1)},
    {"cycles", &empty_loop, false, AT_LEAST(0.2)},
    {"ref-cycles", &empty_loop, false, AT_LEAST(0.05)},
    {"branches", &empty_loop, false, EXACTLY(1)},
    {"conditional-branches", &empty_loop, false, EXACTLY(1)},
    {"taken-branches", &empty_loop, false, EXACTLY(1)},
    {"branch-misses", &random_loop, false, 0.5, 0.4, 0.75},
    {"loads", &load_loop, false, EXACTLY(1)},
    {"stores", &store_loop, false, EXACTLY(1)},
    {"l1d-accesses", &load_loop, false, 1, 0.9, 1.1},
    {"l1d-misses", &load_loop, false, NEAR_ZERO},
    {"l1d-misses", &cache_loop, false, ONE_MISS},
    {"l2-accesses", &cache_loop, false, 1, 0.5, 6},
    {"l2-misses", &cache_loop, false, ONE_MISS},
    {"llc-accesses", &cache_loop, false, ONE_MISS},
    {"llc-misses", &cache_loop, false, ONE_MISS},
    {"dtlb-misses", &tlb_loop, true, 1, 0.1, 3},
    {"flops", &double_loop, false, EXACTLY(1)},
    {"flops", &fma_single_loop, true, FMA_FLOPS(float)},
    {"flops", &fma_double_loop, true, FMA_FLOPS(double)},
    {"flops", &wide_single_loop, true, FMA_FLOPS(float)},
    {"flops", &wide_double_loop, true, FMA_FLOPS(double)},
    {"flops-sp", &single_loop, false, EXACTLY(1)},
    {"flops-sp", &fma_single_loop, true, FMA_FLOPS(float)},
    {"flops-sp", &wide_single_loop, true, FMA_FLOPS(float)},
    {"flops-sp", &double_loop, false, NEAR_ZERO},
    {"flops-dp", &double_loop, false, EXACTLY(1)},
    {"flops-dp", &fma_double_loop, true, FMA_FLOPS(double)},
    {"flops-dp", &wide_double_loop, true, FMA_FLOPS(double)},
    {"flops-dp", &single_loop, false, NEAR_ZERO},
    {"vector-instructions", &packed_loop, false, EXACTLY(1)},
    {"stalled-cycles-frontend", &random_loop, false, AT_LEAST(0.05)},
    {"stalled-cycles-backend", &cache_loop, false, AT_LEAST(1)},
    {"pipeline-slots", &empty_loop, false, AT_LEAST(0.99)},
    {"retiring-slots", &empty_loop, false, NAN, 0.99, 3},
    {"bad-speculation-slots", &random_loop, false, AT_LEAST(0.25)},
    {"backend-bound-slots", &cache_loop, false, AT_LEAST(1)},
    {"page-faults", &page_loop, false, EXACTLY(1)},
    {"context-switches", &sleep_loop, false, 1, 0.9, 10},
};

struct result {
    const struct check *check;
    double expected, low, high;
    uint64_t measured;
    char *reason; /* why the event could not be counted, or null */
};

static bool is_in_range(const struct result *result)
{
    return (double)result->measured >= result->low && (double)result->measured <= result->high;
}

static const char *get_verdict(const struct result *result)
{
    if (result->reason)
        return "unavailable";
    return is_in_range(result) ? "ok" : "wrong";
}

static int count_once(pmc_set *set, const struct loop *loop, uint64_t *count)
{
    if (loop->prepare)
        loop->prepare(loop->iterations);
    int result = pmc_set_start(set);
    if (result < 0)
        return result;
    loop->run(loop->iterations);
    result = pmc_set_stop(set, count, 1);
    return result == PMC_ESHARED ? 0 : result;
}

static double round_count(double count)
{
    return isfinite(count) ? (double)(uint64_t)(count + 0.5) : count;
}

static struct result run_check(const struct check *check, double size)
{
    double scale = (double)check->loop->iterations * (check->is_scaled ? size : 1);
    struct result result = {.check = check,
                            .expected = check->expected * scale,
                            .low = round_count(check->low * scale),
                            .high = round_count(check->high * scale)};
    pmc_set *set;

    tool_check(pmc_set_create(&set, nullptr));
    int error = pmc_set_add(set, check->event);
    for (int i = 0; !error && i < MAX_ATTEMPTS && (i == 0 || !is_in_range(&result)); i++)
        error = count_once(set, check->loop, &result.measured);
    if (error)
        result.reason = tool_format("%s", pmc_last_error());
    pmc_set_destroy(set);
    return result;
}

static void write_count_json(struct json_writer *json, const char *key, double count)
{
    if (isfinite(count))
        pmc__json_put_uint(json, key, (uint64_t)count);
    else
        pmc__json_put_null(json, key);
}

static void add_row(struct table *table, const struct result *result)
{
    const struct check *check = result->check;
    char first[COUNT_STRING_SIZE];
    char second[COUNT_STRING_SIZE];

    table_add_cell(table, "%s", check->event);
    table_add_cell(table, "%s %s", format_count(first, check->loop->iterations), check->loop->name);
    if (isnan(result->expected))
        table_add_cell(table, ">= %s", format_count(first, (uint64_t)result->low));
    else
        table_add_cell(table, "%s", format_count(first, (uint64_t)result->expected));
    table_add_cell(table, "%s", format_count(first, result->measured));
    if (is_in_range(result))
        table_add_cell(table, "ok");
    else if (isinf(result->high))
        table_add_cell(table, "WRONG");
    else
        table_add_cell(table, "WRONG: should be %s to %s",
                       format_count(first, (uint64_t)result->low),
                       format_count(second, (uint64_t)result->high));
}

struct results {
    struct result items[ARRAY_SIZE(checks)];
    size_t count, wrong_count, unavailable_count;
};

static void print_json(const struct results *results)
{
    struct json_writer json = begin_json_document(stdout);
    struct utsname system;

    uname(&system);
    pmc__json_put_string(&json, "version", pmc_version());
    pmc__json_put_string(&json, "kernel", system.release);
    write_machine_json(&json);
    pmc__json_begin_array(&json, "checks");
    for (const struct result *each = results->items; each < results->items + results->count;
         each++) {
        pmc__json_begin_object(&json, nullptr);
        pmc__json_put_string(&json, "event", each->check->event);
        pmc__json_put_string(&json, "loop", each->check->loop->name);
        write_count_json(&json, "expected", each->expected);
        write_count_json(&json, "low", each->low);
        write_count_json(&json, "high", each->high);
        write_count_json(&json, "counted", each->reason ? NAN : (double)each->measured);
        pmc__json_put_string(&json, "verdict", get_verdict(each));
        if (each->reason)
            pmc__json_put_string(&json, "reason", each->reason);
        pmc__json_end_object(&json);
    }
    pmc__json_end_array(&json);
    end_json_document(&json);
}

static void print_unavailable(const struct results *results)
{
    const struct result *first = nullptr;
    const char *previous_name = "";
    int column = printf("\nNot checked, since they cannot be counted here:");

    for (const struct result *each = results->items; each < results->items + results->count;
         each++) {
        if (!each->reason || strcmp(each->check->event, previous_name) == 0)
            continue;
        previous_name = each->check->event;
        if (!first || column + (int)strlen(previous_name) > LINE_WIDTH)
            column = printf("\n ");
        column += printf(" %s", previous_name);
        first = first ? first : each;
    }
    if (first)
        printf("\n%s\n`pmc_avail --all` gives each reason.\n", first->reason);
}

static void print_table(const struct results *results)
{
    static const char *const titles[] = {"EVENT", "WORK", "EXPECTED", "COUNTED", "VERDICT"};
    struct table *table = table_create("llrrl");

    for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
        table_add_cell(table, "%s", titles[i]);
    for (size_t i = 0; i < results->count; i++)
        if (!results->items[i].reason)
            add_row(table, &results->items[i]);
    table_print(table, stdout);
    if (results->unavailable_count > 0)
        print_unavailable(results);
    printf("\n%zu right, %zu wrong, %zu not checked.%s\n",
           results->count - results->wrong_count - results->unavailable_count, results->wrong_count,
           results->unavailable_count,
           results->wrong_count > 0 ? " Do not trust the wrong events on this machine." : "");
}

int run_checks(bool json)
{
    struct results results = {};

    for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
        double size = check->loop->get_work_size ? check->loop->get_work_size() : 1;

        if (!check->loop->run || size == 0)
            continue;
        struct result result = run_check(check, size);
        results.items[results.count++] = result;
        results.unavailable_count += result.reason != nullptr;
        results.wrong_count += !result.reason && !is_in_range(&result);
    }
    (json ? print_json : print_table)(&results);
    for (size_t i = 0; i < results.count; i++)
        free(results.items[i].reason);
    return results.wrong_count > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
