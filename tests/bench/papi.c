/* A plain PAPI program, which papi.sh builds against each library. It prints
 * "CALL;COST;TARGET;LOWER_BOUND", with the target as bench_print_row takes it. With an argument it
 * times only the sets whose label contains it, and the calls that need no set. */
#include "bench.h"
#include "papi_lower_bound.h"

#include <papi.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { MIN_RATIO = 2, MAX_EVENTS = 40, MANY_SETS = 1000, PERIOD = 10000000 };

static int set = PAPI_NULL, spare_set = PAPI_NULL, code, failures;
static long long values[MAX_EVENTS], number;
static int codes[MAX_EVENTS], count, size;
static const char *const *names;
static char name[PAPI_MAX_STR_LEN];
static float seconds, rate;
static void *data;
static PAPI_event_info_t info;
static PAPI_dmem_info_t memory;
static PAPI_option_t option;
static unsigned short buckets[1024];
static unsigned long child, thread;
static const char *set_filter = "";

static void check_result(int result)
{
    if (result >= 0)
        return;
    fprintf(stderr, "a PAPI call failed: %s\n", PAPI_strerror(result));
    exit(EXIT_FAILURE);
}

static void create_empty_set(void)
{
    check_result(PAPI_create_eventset(&set));
    check_result(PAPI_assign_eventset_component(set, 0));
}

static void add_names(void)
{
    for (const char *const *each = names; *each; each++)
        check_result(PAPI_add_named_event(set, *each));
}

static void create_set(void)
{
    check_result(PAPI_create_eventset(&set));
    add_names();
}

static void destroy_set(void)
{
    check_result(PAPI_cleanup_eventset(set));
    check_result(PAPI_destroy_eventset(&set));
}

/* The libraries defer different work to PAPI_start(), so each change of a set is followed by a
 * start and a stop. */
static void start_and_stop(void)
{
    check_result(PAPI_start(set));
    check_result(PAPI_stop(set, values));
}

static void on_overflow(int, void *, long long, void *)
{
}

static void set_overflow_period(int period)
{
    check_result(PAPI_overflow(set, codes[0], period, 0, on_overflow));
}

static void set_profile_period(int period)
{
    check_result(PAPI_profil(buckets, sizeof buckets,
                             PAPI_get_executable_info()->address_info.text_start, 65536, set,
                             codes[0], period, PAPI_PROFIL_POSIX));
}

static void enumerate_events(int code_or_mask)
{
    for (int modifier = PAPI_ENUM_FIRST; PAPI_enum_event(&code_or_mask, modifier) == PAPI_OK;)
        modifier = PAPI_ENUM_EVENTS;
}

static void list_devices(void)
{
    void *kind;

    failures |= PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__FIRST, &kind);
    failures |= PAPI_get_dev_type_attr(kind, PAPI_DEV_TYPE_ATTR__INT_COUNT, &count);
    failures |= PAPI_get_dev_attr(kind, 0, PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT, &count);
}

BENCH_LOOP(read_set, PAPI_read(set, values))
BENCH_LOOP(read_ts, PAPI_read_ts(set, values, &number))
BENCH_LOOP(accum, PAPI_accum(set, values))
BENCH_LOOP(reset, PAPI_reset(set))
BENCH_LOOP(start_stop, PAPI_start(set); PAPI_stop(set, values))
BENCH_LOOP(state, failures |= PAPI_state(set, &count))
BENCH_LOOP(list_events, count = MAX_EVENTS; failures |= PAPI_list_events(set, codes, &count))
BENCH_LOOP(replace, check_result(PAPI_remove_event(set, codes[size - 1]));
           check_result(PAPI_add_event(set, codes[size - 1])); start_and_stop())
BENCH_LOOP(set_lifecycle, create_set(); start_and_stop(); destroy_set())
BENCH_LOOP(lifecycle_by_codes, create_empty_set(); check_result(PAPI_add_events(set, codes, size));
           start_and_stop(); check_result(PAPI_remove_events(set, codes, size)); destroy_set())
BENCH_LOOP(multiplexed, create_empty_set(); check_result(PAPI_set_multiplex(set)); add_names();
           start_and_stop(); destroy_set())
BENCH_LOOP(attached, create_empty_set(); check_result(PAPI_attach(set, child)); add_names();
           start_and_stop(); destroy_set())
BENCH_LOOP(overflow, set_overflow_period(PERIOD); start_and_stop(); set_overflow_period(0))
BENCH_LOOP(profile, set_profile_period(PERIOD); start_and_stop(); set_profile_period(0))
BENCH_LOOP(empty_set_lifecycle, check_result(PAPI_create_eventset(&spare_set));
           check_result(PAPI_destroy_eventset(&spare_set)))

BENCH_LOOP(region, failures |= PAPI_hl_region_begin("work"); failures |= PAPI_hl_region_end("work"))
BENCH_LOOP(ipc, failures |= PAPI_ipc(&seconds, &seconds, &number, &rate))
BENCH_LOOP(real_nsec, number = PAPI_get_real_nsec())
BENCH_LOOP(real_usec, number = PAPI_get_real_usec())
BENCH_LOOP(real_cyc, number = PAPI_get_real_cyc())
BENCH_LOOP(virt_usec, number = PAPI_get_virt_usec())
BENCH_LOOP(virt_cyc, number = PAPI_get_virt_cyc())
BENCH_LOOP(preset_code, failures |= PAPI_event_name_to_code("PAPI_TOT_CYC", &count))
BENCH_LOOP(native_code, failures |= PAPI_event_name_to_code("perf::TASK-CLOCK", &code))
BENCH_LOOP(unknown_code, failures |= -!PAPI_event_name_to_code("NO_SUCH_EVENT", &count))
BENCH_LOOP(native_name, failures |= PAPI_event_code_to_name(code, name))
BENCH_LOOP(query, failures |= PAPI_query_event(code))
BENCH_LOOP(query_named, failures |= PAPI_query_named_event("perf::TASK-CLOCK"))
BENCH_LOOP(rejected_add, failures |= -!PAPI_add_event(set, PAPI_CA_SNP))
BENCH_LOOP(describe, failures |= PAPI_get_event_info(code, &info))
BENCH_LOOP(describe_preset, failures |= PAPI_get_event_info(PAPI_TOT_CYC, &info))
BENCH_LOOP(enumerate_presets, enumerate_events(PAPI_PRESET_MASK))
BENCH_LOOP(enumerate_natives, enumerate_events(PAPI_NATIVE_MASK))
BENCH_LOOP(num_events, failures |= PAPI_num_events(set))
BENCH_LOOP(get_multiplex, failures |= PAPI_get_multiplex(set))
BENCH_LOOP(get_domain, option.domain.eventset = set; failures |= PAPI_get_opt(PAPI_DOMAIN, &option))
BENCH_LOOP(get_counters, failures |= PAPI_get_opt(PAPI_MAX_HWCTRS, nullptr))
BENCH_LOOP(set_domain, failures |= PAPI_set_domain(PAPI_DOM_USER))
BENCH_LOOP(overflow_index, count = 1;
           failures |= PAPI_get_overflow_event_index(set, 1, codes, &count))
BENCH_LOOP(error_string, data = PAPI_strerror(PAPI_ENOEVNT))
BENCH_LOOP(is_initialized, count = PAPI_is_initialized())
BENCH_LOOP(devices, list_devices())
BENCH_LOOP(component_index, failures |= PAPI_get_component_index("perf_event"))
BENCH_LOOP(event_component, failures |= PAPI_get_event_component(code))
BENCH_LOOP(set_component, failures |= PAPI_get_eventset_component(set))
BENCH_LOOP(hardware_info, failures |= -!PAPI_get_hardware_info())
BENCH_LOOP(component_info, failures |= -!PAPI_get_component_info(0))
BENCH_LOOP(program_info, failures |= -!PAPI_get_executable_info())
BENCH_LOOP(library_info, failures |= -!PAPI_get_shared_lib_info())
BENCH_LOOP(memory_info, failures |= PAPI_get_dmem_info(&memory))
BENCH_LOOP(thread_id, number = (long long)PAPI_thread_id())
BENCH_LOOP(get_data, failures |= PAPI_get_thr_specific(PAPI_USR1_TLS, &data))
BENCH_LOOP(set_data, failures |= PAPI_set_thr_specific(PAPI_USR1_TLS, nullptr))
BENCH_LOOP(list_threads, count = 1; failures |= PAPI_list_threads(&thread, &count))
BENCH_LOOP(reregister, failures |= PAPI_unregister_thread(); failures |= PAPI_register_thread())
BENCH_LOOP(lock, PAPI_lock(PAPI_USR1_LOCK); PAPI_unlock(PAPI_USR1_LOCK))

BENCH_LOOP(bound_call, failures |= lower_bound_call())
BENCH_LOOP(bound_ticks, number = lower_bound_ticks())
BENCH_LOOP(bound_lock, lower_bound_lock(); lower_bound_unlock())
BENCH_LOOP(bound_cpu_time, failures |= lower_bound_cpu_time())
BENCH_LOOP(bound_attached, failures |= lower_bound_count_thread((int)child))
BENCH_LOOP(bound_status, failures |= lower_bound_read_status())

static void print_row(const char *label, const char *set_label, double cost, double target,
                      double lower_bound_cost)
{
    check_result(failures);
    printf("%s%s%s;%.2f;%g;%.2f\n", label, *set_label ? ", " : "", set_label, cost, target,
           lower_bound_cost);
}

/* `lower_bound` measures the lower bound, or NULL. */
static void time_calls(const char *label, const char *set_label, bench_fn *work, double target,
                       bench_fn *lower_bound)
{
    double costs[2];

    bench_pair(work, lower_bound, costs);
    print_row(label, set_label, costs[0], target, lower_bound ? costs[1] : 0);
}

/* The timed loops ignore return values, so each call is also checked once outside them. */
static void time_set(const char *set_label, const char *const *events, double read_target,
                     double start_target)
{
    if (!strstr(set_label, set_filter))
        return;
    names = events;
    create_set();
    size = PAPI_num_events(set);
    check_result(PAPI_start(set));
    time_calls("read", set_label, read_set, read_target, nullptr);
    check_result(PAPI_read(set, values));
    time_calls("read_ts", set_label, read_ts, MIN_RATIO, nullptr);
    check_result(PAPI_read_ts(set, values, &number));
    time_calls("accum", set_label, accum, MIN_RATIO, nullptr);
    check_result(PAPI_accum(set, values));
    time_calls("reset", set_label, reset, MIN_RATIO, nullptr);
    check_result(PAPI_reset(set));
    check_result(PAPI_stop(set, values));
    time_calls("start + stop", set_label, start_stop, start_target, nullptr);
    start_and_stop();
    time_calls("state", set_label, state, MIN_RATIO, bound_call);
    time_calls("list_events", set_label, list_events, MIN_RATIO, bound_call);
    time_calls("remove, add, run", set_label, replace, MIN_RATIO, nullptr);
    time_calls("overflow on, run, off", set_label, overflow, MIN_RATIO, nullptr);
    time_calls("profil on, run, off", set_label, profile, MIN_RATIO, nullptr);
    destroy_set();
    time_calls("create to destroy", set_label, set_lifecycle, MIN_RATIO, nullptr);
    time_calls("the same with add_events", set_label, lifecycle_by_codes, MIN_RATIO, nullptr);
    if (!bench_counts_instructions()) /* PAPI can do the others only with a PMU */
        return;
    time_calls("the same multiplexed", set_label, multiplexed, MIN_RATIO, nullptr);
    time_calls("the same attached", set_label, attached, MIN_RATIO,
               size == 2 ? bound_attached : nullptr);
}

/* PAPI accepts each name only once, so the set is filled with aliases. */
static void time_large_set(void)
{
    static const char *const events[] = {"FAULTS", "PAGE-FAULTS", "MINOR-FAULTS", "MAJOR-FAULTS",
                                         "PERF_COUNT_SW_PAGE_FAULTS"};
    static const char *const modes[] = {"",         ":u",     ":u=1",   ":u=1:k=0",
                                        ":k=0:u=1", ":u:k=0", ":k=0:u", ":k=0"};
    static char name_buffers[MAX_EVENTS][PAPI_MIN_STR_LEN];
    static const char *aliases[MAX_EVENTS + 1];

    for (int i = 0; i < MAX_EVENTS; i++) {
        snprintf(name_buffers[i], sizeof name_buffers[i], "perf::%s%s", events[i % 5],
                 modes[i / 5]);
        aliases[i] = name_buffers[i];
    }
    time_set("40 software events", aliases, MIN_RATIO, MIN_RATIO);
}

static void time_among_many_sets(const char *const *events)
{
    int others[MANY_SETS];

    for (int i = 0; i < MANY_SETS; i++) {
        others[i] = PAPI_NULL;
        check_result(PAPI_create_eventset(&others[i]));
    }
    names = events;
    time_calls("create + destroy", "beside 1,000 sets", empty_set_lifecycle, MIN_RATIO, nullptr);
    time_calls("create to destroy", "beside 1,000 sets", set_lifecycle, MIN_RATIO, nullptr);
    for (int i = 0; i < MANY_SETS; i++)
        check_result(PAPI_destroy_eventset(&others[i]));
}

static void time_small_calls(void)
{
    static const struct {
        const char *label;
        bench_fn *work, *lower_bound;
    } rows[] = {
        {"get_real_nsec", real_nsec, bound_ticks},
        {"get_real_usec", real_usec, bound_ticks},
        {"get_real_cyc", real_cyc, bound_ticks},
        {"get_virt_usec", virt_usec, bound_cpu_time},
        {"get_virt_cyc", virt_cyc, bound_cpu_time},
        {"event_name_to_code, preset", preset_code, nullptr},
        {"event_name_to_code, native", native_code, nullptr},
        {"event_name_to_code, unknown", unknown_code, nullptr},
        {"event_code_to_name", native_name, nullptr},
        {"query_event", query, nullptr},
        {"query_named_event", query_named, nullptr},
        {"add_event, refused", rejected_add, nullptr},
        {"get_event_info, native", describe, nullptr},
        {"get_event_info, preset", describe_preset, nullptr},
        {"enum_event, all presets", enumerate_presets, nullptr},
        {"enum_event, all native events", enumerate_natives, nullptr},
        {"create + destroy", empty_set_lifecycle, nullptr},
        {"num_events", num_events, bound_call},
        {"get_multiplex", get_multiplex, bound_call},
        {"get_opt, domain", get_domain, bound_call},
        {"get_opt, counters", get_counters, bound_call},
        {"set_domain", set_domain, bound_call},
        {"get_overflow_event_index", overflow_index, bound_call},
        {"strerror", error_string, bound_call},
        {"is_initialized", is_initialized, bound_call},
        {"enum_dev_type + two attributes", devices, nullptr},
        {"get_component_index", component_index, bound_call},
        {"get_event_component", event_component, bound_call},
        {"get_eventset_component", set_component, bound_call},
        {"get_hardware_info", hardware_info, bound_call},
        {"get_component_info", component_info, bound_call},
        {"get_executable_info", program_info, bound_call},
        {"get_shared_lib_info", library_info, nullptr},
        {"get_dmem_info", memory_info, bound_status},
        {"thread_id", thread_id, bound_call},
        {"get_thr_specific", get_data, bound_call},
        {"set_thr_specific", set_data, bound_call},
        {"list_threads", list_threads, bound_lock},
        {"lock + unlock", lock, bound_lock},
    };

    create_set();
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        time_calls(rows[i].label, "", rows[i].work, MIN_RATIO, rows[i].lower_bound);
    destroy_set();
    time_calls("unregister + register_thread", "", reregister, MIN_RATIO, nullptr);
}

static pid_t start_sleeper(void)
{
    pid_t sleeper = fork();

    check_result(sleeper);
    if (sleeper == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
    return sleeper;
}

int main(int argc, char **argv)
{
    static const char *const clock[] = {"perf::TASK-CLOCK", nullptr};
    static const char *const software[] = {"perf::TASK-CLOCK", "perf::PAGE-FAULTS",
                                           "perf::CONTEXT-SWITCHES", "perf::CPU-MIGRATIONS",
                                           nullptr};
    static const char *const hardware[] = {"PAPI_TOT_INS", "PAPI_TOT_CYC", nullptr};
    bool guest = bench_counts_instructions();

    set_filter = argc > 1 ? argv[1] : "";
    bench_keep_perf_active();
    child = (unsigned long)start_sleeper();
    check_result(PAPI_library_init(PAPI_VER_CURRENT));
    check_result(PAPI_multiplex_init());
    check_result(PAPI_thread_init(pthread_self));
    if (guest) {
        time_set("2 hardware events", hardware, -105, MIN_RATIO);
        time_calls("ipc", "", ipc, MIN_RATIO, nullptr);
        check_result(PAPI_rate_stop());
    } else {
        time_set("task-clock", clock, 25, 25);
        time_set("4 software events", software, MIN_RATIO, MIN_RATIO);
    }
    time_large_set();
    time_among_many_sets(guest ? hardware : clock);
    time_small_calls();
    setenv("PAPI_EVENTS", guest ? "PAPI_TOT_INS,PAPI_TOT_CYC" : "perf::TASK-CLOCK", 1);
    time_calls("hl_region_begin + end", "", region, guest ? MIN_RATIO : 15, nullptr);
    fflush(stdout);
    _exit(0); /* without writing a report */
}
