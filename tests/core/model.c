/* Seeded random sequences of calls, with forks, threads and signals, checked against a model.
 * Reference counters, read before and after each call, give a lower and an upper bound for every
 * value; for page faults the two are almost always equal. Reads by the fast path, by the slow path
 * and by other threads must all be within the same bounds. */
#include "helpers.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { FAULTS, SWITCHES, CLOCK, INSTRUCTIONS, KINDS, SETS = 3, MAX_EVENTS = 4 };
enum { CLOCK_TOLERANCE_NS = 5000 };

static const char *const names[KINDS] = {"page-faults", "context-switches", "task-clock",
                                         "instructions"};
static const char *const components[] = {nullptr, "rdpmc", "perf_event", "os", "kmod"};

struct reference_reading {
    int64_t perf[KINDS], os[KINDS];
};

/* The true count lies between the two. */
struct bounds {
    struct reference_reading before, after;
};

struct model {
    pmc_set *set;
    const char *component;
    enum { NEW, RUNNING, STOPPED } state;
    int kinds[MAX_EVENTS];
    size_t size;
    struct bounds start, end;
    bool zeroed, have_final;
    uint64_t final[MAX_EVENTS];
};

static struct model models[SETS];
static int reference_fds[KINDS];
static unsigned seed;
static long checked;

static int random_below(int limit)
{
    return rand_r(&seed) % limit;
}

static struct reference_reading read_references(void)
{
    struct reference_reading reading = {};
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    reading.os[FAULTS] = usage.ru_minflt + usage.ru_majflt;
    reading.os[SWITCHES] = usage.ru_nvcsw + usage.ru_nivcsw;
    reading.os[CLOCK] = (int64_t)pmc_thread_cpu_ns();
    for (int kind = 0; kind < KINDS; kind++)
        reading.perf[kind] =
            reference_fds[kind] < 0 ? 0 : (int64_t)read_reference_counter(reference_fds[kind]);
    return reading;
}

static void check_values(struct model *model, const uint64_t *values, const struct bounds *read)
{
    const struct bounds *end = model->state == RUNNING ? read : &model->end;

    for (size_t i = 0; i < model->size; i++, checked++) {
        int kind = model->kinds[i];
        bool os = strcmp(pmc_set_event(model->set, i)->component, "os") == 0;
#define AT(reading) (os ? (reading).os[kind] : (reading).perf[kind])
        int64_t min_value = AT(end->before) - AT(model->start.after);
        int64_t max_value = AT(end->after) - AT(model->start.before);
        int64_t tolerance = kind == CLOCK ? CLOCK_TOLERANCE_NS + max_value / 2000 : 0;
        /* The kernel switches a thread's counters one after another, so the clocks drift. */
        if (kind == CLOCK && !os)
            tolerance += CLOCK_TOLERANCE_NS * (is_in_guest() ? 100 : 1) *
                         (end->after.os[SWITCHES] - model->start.before.os[SWITCHES]);
        if (model->zeroed)
            min_value = max_value = tolerance = 0;
        EXPECT((int64_t)values[i] >= min_value - tolerance &&
                   (int64_t)values[i] <= max_value + tolerance,
               "%s is %lld, not in %lld..%lld", pmc_set_event(model->set, i)->label,
               (long long)values[i], (long long)min_value, (long long)max_value);
        if (model->state == STOPPED && model->have_final)
            EXPECT(values[i] == model->final[i], "a stopped set's value changed");
        model->final[i] = values[i];
    }
    model->have_final = model->state == STOPPED;
}

static struct model *current_model;
static uint64_t values[MAX_EVENTS];
static volatile int result;

static void *read_current_model(void *unused)
{
    result = pmc_set_read(current_model->set, values, MAX_EVENTS);
    return unused;
}

static void read_in_handler(int signal)
{
    (void)signal;
    read_current_model(nullptr);
}

static void read_in_detail(void)
{
    struct pmc_value details[MAX_EVENTS];

    result = pmc_set_read_detail(current_model->set, details, MAX_EVENTS);
    for (size_t i = 0; result == 0 && i < current_model->size; i++)
        values[i] = details[i].value;
}

static void *stop_current_model(void *unused)
{
    result = pmc_set_stop(current_model->set, values, MAX_EVENTS);
    return unused;
}

static void do_read(struct model *model)
{
    struct bounds read = {.before = read_references()};
    int method = random_below(20);

    if (method == 0)
        run_in_thread(read_current_model, nullptr);
    else if (method < 4)
        raise(SIGUSR1);
    else if (method < 8)
        read_in_detail();
    else
        read_current_model(nullptr);
    read.after = read_references();
    EXPECT_CODE(result, model->state == NEW ? PMC_ESTATE : 0);
    if (result == 0)
        check_values(model, values, &read);
}

static void do_start(struct model *model)
{
    struct bounds start = {.before = read_references()};
    bool allowed = model->state != RUNNING && model->size > 0;

    EXPECT_CODE(pmc_set_start(model->set), allowed ? 0 : PMC_ESTATE);
    start.after = read_references();
    if (allowed) {
        model->start = start;
        model->state = RUNNING;
        model->zeroed = model->have_final = false;
    }
}

static void do_stop(struct model *model)
{
    struct bounds end = {.before = read_references()};

    if (random_below(20) == 0)
        run_in_thread(stop_current_model, nullptr);
    else
        stop_current_model(nullptr);
    end.after = read_references();
    EXPECT_CODE(result, model->state == RUNNING ? 0 : PMC_ESTATE);
    if (result == 0) {
        model->end = end;
        model->state = STOPPED;
        check_values(model, values, nullptr);
    }
}

static void do_restart(struct model *model)
{
    struct bounds start = {.before = read_references()};
    bool accumulate = model->state != NEW && random_below(2);

    memset(values, 0, sizeof values);
    OK(accumulate ? pmc_set_accumulate(model->set, values, MAX_EVENTS) : pmc_set_reset(model->set));
    start.after = read_references();
    if (accumulate)
        check_values(model, values, &start);
    model->start = start;
    model->zeroed = model->state == STOPPED;
    model->have_final = false;
}

static bool has_event(const struct model *model, int kind)
{
    for (size_t i = 0; i < model->size; i++)
        if (model->kinds[i] == kind)
            return true;
    return false;
}

/* Whether the component must be able to count the event, judged from the kernel's answers. */
static bool is_countable(const char *component, int kind)
{
    if (!component || strcmp(component, "os") == 0)
        return kind != INSTRUCTIONS || !component;
    if (strcmp(component, "rdpmc") == 0 && kind == INSTRUCTIONS)
        return have_user_space_reads();
    return reference_fds[kind] >= 0;
}

static void do_change(struct model *model)
{
    int kind = random_below(KINDS);

    if (model->state == RUNNING) {
        EXPECT_CODE(pmc_set_add(model->set, names[kind]), PMC_ESTATE);
    } else if (has_event(model, kind)) {
        OK(pmc_set_remove(model->set, names[kind]));
        size_t kept = 0;
        for (size_t i = 0; i < model->size; i++)
            if (model->kinds[i] != kind)
                model->kinds[kept++] = model->kinds[i];
        model->size = kept;
        model->state = NEW;
    } else if (reference_fds[kind] >= 0 || kind != INSTRUCTIONS) {
        /* A PMU may have only two counters for instructions: the reference counter and one more. */
        if (kind == INSTRUCTIONS && model != models)
            return;
        int added = pmc_set_add(model->set, names[kind]);
        EXPECT((added == 0) == is_countable(model->component, kind), "adding %s gave %d: %s",
               names[kind], added, pmc_last_error());
        if (added != 0)
            return;
        model->kinds[model->size++] = kind;
        model->state = NEW;
    }
    EXPECT(pmc_set_size(model->set) == model->size, "the size is wrong");
}

static void do_fork(struct model *model)
{
    pid_t child = fork();

    if (child == 0) {
        EXPECT_CODE(pmc_set_stop(model->set, nullptr, 0), PMC_EFORKED);
        pmc_set_destroy(model->set);
        _exit(0);
    }
    expect_clean_exit(child);
}

/* Consecutive reads without a page fault make the set arm its fault detector. */
static void do_idle_reads(void)
{
    for (int i = random_below(16); i > 0; i--)
        read_current_model(nullptr);
}

static void do_work(void)
{
    size_t pages = 1 + (size_t)random_below(8);
    char *memory = map_fresh_pages(pages);

    touch_pages(memory, pages);
    run_loop(1 + (unsigned long)random_below(5000));
    if (random_below(10) == 0)
        usleep(50);
}

static void recreate_set(struct model *model, const char *component)
{
    pmc_set_destroy(model->set);
    *model = (struct model){.component = component};
    OK(pmc_set_create(&model->set,
                      &(struct pmc_set_opts){.component = component,
                                             .flags = random_below(4) ? 0 : PMC_RELEASE_ON_STOP}));
    for (int i = 0; i < 3; i++)
        do_change(model);
}

static void open_reference_counters(void)
{
    bool kernel = have_kernel_mode();

    reference_fds[FAULTS] =
        open_reference_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, kernel, false);
    reference_fds[SWITCHES] =
        open_reference_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, true, false);
    reference_fds[CLOCK] =
        open_reference_counter(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, false, false);
    /* pmu_model.c covers the hardware events of hybrid CPUs. */
    reference_fds[INSTRUCTIONS] =
        is_hybrid()
            ? -1
            : open_reference_counter(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false, false);
}

TEST_LOOP_IF(random_calls_match_the_model, COUNT_OF(components), have_kernel_mode())
{
    const char *seed_variable = getenv("PMC_TEST_SEED");
    const char *component = components[_i];

    if (component && strcmp(component, "kmod") == 0) {
        if (access("/dev/pmcapi", R_OK | W_OK) != 0 || !have_kernel_mode())
            skip("needs the module, and permission for reference counters");
    } else if (component && strcmp(component, "os") != 0) {
        skip_unless_perf();
    }
    seed = seed_variable ? (unsigned)atoi(seed_variable) : 2027 + (unsigned)_i;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = read_in_handler}, nullptr);
    open_reference_counters();
    for (int i = 0; i < SETS; i++)
        recreate_set(&models[i], component);

    for (int step = 0; step < (is_in_guest() || SANITIZER_ENABLED ? 600 : 6000); step++) {
        int choice = random_below(200);
        current_model = &models[random_below(SETS)];
        if (random_below(2))
            do_idle_reads();
        if (choice < 60)
            do_read(current_model);
        else if (choice < 95)
            do_start(current_model);
        else if (choice < 120)
            do_stop(current_model);
        else if (choice < 140)
            do_restart(current_model);
        else if (choice < 185)
            do_work();
        else if (choice < 191)
            do_change(current_model);
        else if (choice < 197)
            EXPECT_CODE(pmc_set_release(current_model->set),
                        current_model->state == RUNNING ? PMC_ESTATE : 0);
        else if (choice < 199)
            recreate_set(current_model, component);
        else
            do_fork(current_model);
    }
    ck_assert_int_gt(checked, 30);
    for (int i = 0; i < SETS; i++)
        pmc_set_destroy(models[i].set);
}
