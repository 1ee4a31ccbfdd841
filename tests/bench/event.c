/* Compares the event functions with PAPI's, and complete runs of pmc_avail with PAPI's tools, which
 * must be on the PATH. */
#include "event/event.h"
#include "bench.h"
#include "component/register.h"

#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <papi.h>
#include <pmcapi.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static double time_run(char *const *command)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    int status;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    double begin = bench_get_time();
    if (posix_spawnp(&child, command[0], &actions, nullptr, command, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        errx(EXIT_FAILURE, "%s failed", command[0]);
    double elapsed = bench_get_time() - begin;
    posix_spawn_file_actions_destroy(&actions);
    return elapsed;
}

static void compare_runs(const char *label, char *const *command, char *const *baseline,
                         double target)
{
    double minimum[2] = {INFINITY, INFINITY};

    for (int i = 0; i < (bench_counts_instructions() ? 2 : BENCH_BATCHES); i++) {
        minimum[0] = fmin(minimum[0], time_run(command));
        minimum[1] = fmin(minimum[1], time_run(baseline));
    }
    bench_print_row(label, minimum[0] / 1000, minimum[1] / 1000, target);
}

static const char *name;
static int papi_set = PAPI_NULL, code;
static PAPI_event_info_t papi_info;

static void require_success(bool succeeded, const char *label)
{
    if (!succeeded)
        errx(EXIT_FAILURE, "%s failed for %s: %s", label, name, pmc_last_error());
}

static void resolve_event(void)
{
    const struct event *event;
    struct event *owned;

    require_success(pmc__event_resolve_cached(&event, &owned, name) == 0, "resolve");
    pmc__event_free(owned);
}

static void describe_event(void)
{
    struct pmc_event_info *info;

    require_success(pmc_event_describe(&info, name, nullptr) == 0 && !info->reason, "describe");
    pmc_event_info_destroy(info);
}

static struct perf_event_attr attr;

/* The system calls of a description, with no library. Opening shows that the event is permitted,
 * its mapped page (and on arm64 a sysctl) that it can be read in user mode, and running it that a
 * hardware counter is free.
 */
static void make_bare_calls(void)
{
    uint64_t values[3];
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

    if (attr.type != PERF_TYPE_SOFTWARE)
        require_success(is_register_access_allowed() && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0 &&
                            read(fd, values, sizeof values) == sizeof values &&
                            ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) == 0,
                        "running the event");
    size_t size = (size_t)getpagesize();
    struct perf_event_mmap_page *page = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
    require_success(page != MAP_FAILED && page->cap_bit0_is_deprecated, "mmap");
    munmap(page, size);
    close(fd);
}

/* PAPI reveals whether it can count an event only when the event is added to a set. */
static void papi_describe(void)
{
    require_success(PAPI_event_name_to_code(name, &code) == PAPI_OK &&
                        PAPI_get_event_info(code, &papi_info) == PAPI_OK &&
                        PAPI_add_event(papi_set, code) == PAPI_OK &&
                        PAPI_cleanup_eventset(papi_set) == PAPI_OK,
                    "PAPI");
}

static int ignore_entry(const struct pmc_event_entry *, void *)
{
    return 0;
}

static void papi_list(int first)
{
    code = first;
    for (int modifier = PAPI_ENUM_FIRST; PAPI_enum_event(&code, modifier) == PAPI_OK;) {
        modifier = PAPI_ENUM_EVENTS;
        PAPI_get_event_info(code, &papi_info);
    }
}

static void describe_machine(void)
{
    struct pmc_machine *machine;

    require_success(pmc_machine_describe(&machine) == 0, "describing the machine");
    pmc_machine_destroy(machine);
}

BENCH_LOOP(bench_pmc_resolve, resolve_event())
BENCH_LOOP(bench_papi_resolve,
           require_success(PAPI_event_name_to_code(name, &code) == PAPI_OK, "PAPI"))
BENCH_LOOP(bench_pmc_description, describe_event())
BENCH_LOOP(bench_bare_description, make_bare_calls())
BENCH_LOOP(bench_papi_description, papi_describe())
BENCH_LOOP(bench_pmc_portable, pmc_event_enumerate(PMC_EVENTS_PORTABLE, ignore_entry, nullptr))
BENCH_LOOP(bench_papi_presets, papi_list(PAPI_PRESET_MASK))
BENCH_LOOP(bench_pmc_natives, pmc_event_enumerate(PMC_EVENTS_NATIVE, ignore_entry, nullptr))
BENCH_LOOP(bench_papi_natives, papi_list(PAPI_NATIVE_MASK))
BENCH_LOOP(bench_pmc_machine, describe_machine())

/* `type` and `config` are the encoding of `event`. */
static void compare_name(const char *kind, const char *event, uint32_t type, uint64_t config)
{
    char label[64];

    name = event;
    snprintf(label, sizeof label, "resolve %s", kind);
    bench_compare(label, bench_pmc_resolve, bench_papi_resolve, 0);
    snprintf(label, sizeof label, "pmc_event_describe %s", kind);
    bench_compare(label, bench_pmc_description, bench_papi_description, 0);

    attr = (struct perf_event_attr){.size = sizeof attr,
                                    .type = type,
                                    .config = config,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    if (type != PERF_TYPE_SOFTWARE)
        request_register_access(&attr);
    bench_compare("  beside its bare system calls", bench_pmc_description, bench_bare_description,
                  0.87);
}

int main(void)
{
    bench_keep_perf_active();
    bench_print_header("PAPI");
    compare_runs("pmc_avail / papi_avail -c (thousands)", (char *[]){"pmc_avail", nullptr},
                 (char *[]){"papi_avail", "-c", nullptr}, 2);
    compare_runs("--native / papi_native_avail -c (thousands)",
                 (char *[]){"pmc_avail", "--native", nullptr},
                 (char *[]){"papi_native_avail", "-c", nullptr}, 2);

    name = "the library";
    require_success(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
                        PAPI_create_eventset(&papi_set) == PAPI_OK,
                    "PAPI");
    compare_name("a portable name", "perf::TASK-CLOCK", PERF_TYPE_SOFTWARE,
                 PERF_COUNT_SW_TASK_CLOCK);
    if (bench_counts_instructions()) {
        compare_name("PAPI's name", "PAPI_TOT_INS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
        compare_name("libpfm4's name", "arm_ac57::INST_RETIRED", PERF_TYPE_RAW, 0x08);
    } else {
        name = "flops";
        setenv("PMC_CPU", "intel-6-8f", 1);
        bench_compare("resolve flops of Sapphire Rapids, uncached", bench_pmc_resolve, nullptr, 0);
        unsetenv("PMC_CPU");
    }
    bench_compare("pmc_event_enumerate, portable", bench_pmc_portable, bench_papi_presets, 2);
    bench_compare("pmc_event_enumerate, native", bench_pmc_natives, bench_papi_natives, 2);
    bench_compare("pmc_machine_describe", bench_pmc_machine, nullptr, 0);
    return EXIT_SUCCESS;
}
