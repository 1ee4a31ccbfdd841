/* Seeded random use of hardware counters on the emulated x86 PMUs, with what real machines have:
 * the NMI watchdog, another tool's pinned event, several sets and a region on one thread, changes
 * between runs, multiplexing, and migration between core types. The emulator's own totals, read
 * before and after each call, bound every value that is marked exact. */
#include "helpers.h"

#include "x86/reference.h"

#include <sched.h>
#include <sys/param.h>

TEST_FILE_IF(have_reference_counts());

enum { SET_COUNT = 3, MAX_EVENTS = 10, STEP_COUNT = 500 };

static const struct {
    const char *name;
    enum reference_event event;
    enum reference_cores cores;
} kinds[] = {
    {"instructions", REFERENCE_INSTRUCTIONS, ALL_CORES},
    {"branches", REFERENCE_BRANCHES, ALL_CORES},
    {"cpu_core/branches/", REFERENCE_BRANCHES, PERFORMANCE_CORES},
    {"cpu_atom/instructions/", REFERENCE_INSTRUCTIONS, EFFICIENCY_CORES},
};

struct totals {
    uint64_t counts[COUNT_OF(kinds)];
};

/* The totals just before and just after a call. */
struct bounds {
    struct totals before, after;
};

static struct model {
    pmc_set *set;
    bool is_running, has_counts;
    int kinds[MAX_EVENTS];
    struct bounds start, stop;
} models[SET_COUNT];

static unsigned seed;
static int kind_count, rival_fd = -1;
static long status_counts[PMC_NOT_COUNTED + 1];
static uint64_t longest_call_ns;
static long undetected_gap_count;

static int random_below(int limit)
{
    return rand_r(&seed) % limit;
}

static struct totals read_totals(void)
{
    struct totals totals = {};

    for (int i = 0; i < kind_count; i++)
        totals.counts[i] = read_reference_count(kinds[i].event, kinds[i].cores);
    return totals;
}

#define BOUNDED(bounds, call)                            \
    ({                                                   \
        uint64_t start_ns = pmc_wall_ns();               \
        (bounds).before = read_totals();                 \
        int result = (call);                             \
        (bounds).after = read_totals();                  \
        uint64_t call_ns = pmc_wall_ns() - start_ns;     \
        longest_call_ns = MAX(longest_call_ns, call_ns); \
        result;                                          \
    })

static void check_value(uint64_t value, enum pmc_status status, int kind, const struct bounds *from,
                        const struct bounds *to)
{
    int64_t minimum = (int64_t)(to->before.counts[kind] - from->after.counts[kind]);
    /* The core types are read one after another, so a gap in counting that is shorter than the two
     * reads cannot be detected. The emulator executes less than one instruction a nanosecond. */
    int64_t max_gap = is_hybrid() ? 2 * (int64_t)longest_call_ns : 0;

    status_counts[status]++;
    if (status != PMC_EXACT)
        return;
    EXPECT_RANGE(value, minimum - max_gap, to->after.counts[kind] - from->before.counts[kind]);
    undetected_gap_count += (int64_t)value < minimum;
}

static void check_set(struct model *model)
{
    struct pmc_value details[MAX_EVENTS];
    uint64_t values[MAX_EVENTS];
    struct bounds read;
    bool in_detail = random_below(2);

    if (!model->has_counts)
        return;
    int result = BOUNDED(read, in_detail ? pmc_set_read_detail(model->set, details, MAX_EVENTS)
                                         : pmc_set_read(model->set, values, MAX_EVENTS));
    EXPECT(result == 0 || result == PMC_ESHARED || result == PMC_ENOTCOUNTED, "%s",
           pmc_last_error());
    /* Only the first set is not multiplexed, so only there does 0 mean that every value is exact.
     */
    for (size_t i = 0;
         i < pmc_set_size(model->set) && (in_detail || (result == 0 && model == models)); i++)
        check_value(in_detail ? details[i].value : values[i],
                    in_detail ? details[i].status : PMC_EXACT, model->kinds[i], &model->start,
                    model->is_running ? &read : &model->stop);
}

static void toggle_set(struct model *model)
{
    if (pmc_set_size(model->set) == 0)
        return;
    if (model->is_running) {
        OK(BOUNDED(model->stop, pmc_set_stop(model->set, nullptr, 0)));
    } else {
        if (random_below(2))
            restart_in_tight_loop(model->set);
        OK(BOUNDED(model->start, pmc_set_start(model->set)));
    }
    model->is_running = !model->is_running;
    model->has_counts = true;
}

static void change_set(struct model *model)
{
    size_t size = pmc_set_size(model->set);
    int kind = random_below(kind_count);

    if (model->is_running)
        toggle_set(model);
    if (size > 0 && (size == MAX_EVENTS || random_below(model == &models[2] ? 4 : 2) == 0)) {
        OK(pmc_set_remove(model->set, kinds[model->kinds[0]].name));
        memmove(model->kinds, model->kinds + 1, (size - 1) * sizeof *model->kinds);
        model->has_counts = false;
        return;
    }
    int result = pmc_set_add(model->set, kinds[kind].name);
    EXPECT(result == 0 || (model == models && (result == PMC_ENOFIT || result == PMC_EBUSY)),
           "adding %s gave %d: %s", kinds[kind].name, result, pmc_last_error());
    if (result == 0) {
        model->kinds[size] = kind;
        model->has_counts = false;
    }
}

static void do_work(void)
{
    run_loop(1 + (unsigned long)random_below(random_below(10) ? 20'000 : 3'000'000));
    if (random_below(8) == 0)
        usleep(50);
    if (kind_count > 2 && random_below(3) == 0)
        pin_to_cpu(random_below(2));
}

/* Each region has a new name, so its totals are one call. */
static void count_in_region(void)
{
    static int region_count;
    struct pmc_region_totals totals;
    struct pmc_value value;
    struct bounds begin, end;
    char name[32];

    snprintf(name, sizeof name, "region%d", region_count++);
    OK(BOUNDED(begin, pmc_region_begin(name)));
    do_work();
    OK(BOUNDED(end, pmc_region_end(name)));
    OK(pmc_region_read(&(const char *){name}, 1, 0, &totals, &value, 1));
    check_value(value.value, value.status, 0, &begin, &end);
    if (random_below(2))
        OK(pmc_region_release());
}

static void toggle_rival(void)
{
    if (rival_fd >= 0)
        close(rival_fd);
    rival_fd = rival_fd >= 0
                   ? -1
                   : open_reference_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
                                            false, true);
}

TEST_LOOP(every_exact_value_equals_the_emulators_count, 2)
{
    const char *seed_variable = getenv("PMC_TEST_SEED");

    seed = (seed_variable ? (unsigned)atoi(seed_variable) : 2027) + (unsigned)_i;
    kind_count = is_hybrid() ? COUNT_OF(kinds) : 2;
    read_totals();
    OK(pmc_region_configure(
        &(struct pmc_region_opts){.events = "instructions", .output = "/dev/null"}));
    for (int i = 0; i < SET_COUNT; i++) {
        OK(pmc_set_create(&models[i].set, &(struct pmc_set_opts){.flags = i ? PMC_MULTIPLEX : 0}));
        change_set(&models[i]);
    }
    for (int step = 0; step < STEP_COUNT; step++) {
        struct model *model = &models[random_below(SET_COUNT)];
        int choice = random_below(100);
        if (choice < 30)
            check_set(model);
        else if (choice < 55)
            do_work();
        else if (choice < 75)
            toggle_set(model);
        else if (choice < 80 && model->is_running)
            OK(BOUNDED(model->start, pmc_set_reset(model->set)));
        else if (choice < 92)
            change_set(model);
        else if (choice < 97)
            count_in_region();
        else
            toggle_rival();
    }
    ck_assert_int_gt(status_counts[PMC_EXACT], 20);
    /* Such a gap needs a rotation of the counters at the very edge of an interval. The values of
     * one read can share it. */
    ck_assert_int_le(undetected_gap_count, MAX_EVENTS);

    ck_assert_int_gt(status_counts[PMC_ESTIMATED] + status_counts[PMC_NOT_COUNTED], 0);
    for (int i = 0; i < SET_COUNT; i++)
        pmc_set_destroy(models[i].set);
}

/* The event exists on one core type only, so the time on the other must not scale it. */
TEST_IF(an_event_of_one_core_type_is_exact_across_migrations, is_hybrid())
{
    pmc_set *set = make_set("cpu_core/branches/,cpu_atom/instructions/,instructions");
    static const int set_kinds[] = {2, 3, 0};
    struct bounds start, read;
    uint64_t values[3];

    kind_count = COUNT_OF(kinds);
    read_totals();
    ck_assert_str_eq(pmc_set_event(set, 2)->component, "rdpmc");
    OK(BOUNDED(start, pmc_set_start(set)));
    for (int i = 0; i < 8; i++) {
        pin_to_cpu(i % 2);
        run_loop(1'000'000);
        long read_calls = count_read_calls();
        for (int repeat = 0; repeat < 100; repeat++)
            OK(BOUNDED(read, pmc_set_read(set, values, 3)));
        ck_assert_int_lt(count_read_calls() - read_calls, 50);
        for (int event = 0; event < 3; event++)
            check_value(values[event], PMC_EXACT, set_kinds[event], &start, &read);
    }
    ck_assert_int_eq(undetected_gap_count, 0);
    pmc_set_destroy(set);
}
