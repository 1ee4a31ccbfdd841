/* The cost of the region calls other than begin and end, each at two sizes, compared with PAPI
 * where it has an equivalent. */
#include "bench.h"

#include <papi.h>
#include <pmcapi.h>
#include <pthread.h>
#include <sys/ioctl.h>

constexpr int VALUE_CAPACITY = 8;

static struct pmc_value values[VALUE_CAPACITY];
static const char *const top_path[] = {"top"};
static const pmc_region_place *joined_region;

/* Calls that fail would appear fast. */
static void exit_on_error(int result)
{
    if (result != 0) {
        fprintf(stderr, "a call returned %d: %s\n", result, pmc_last_error());
        _exit(EXIT_FAILURE);
    }
}

static void export_report(void)
{
    char *json;
    size_t length;

    exit_on_error(pmc_region_export(0, 1, &json, &length));
    free(json);
}

BENCH_LOOP(configure, exit_on_error(pmc_region_configure(&(struct pmc_region_opts){
                          .size = sizeof(struct pmc_region_opts), .output = "/dev/null"})))
BENCH_LOOP(count_events, pmc_region_event_count())
BENCH_LOOP(get_event_name, pmc_region_event_name(0))
BENCH_LOOP(get_current_region, pmc_region_here())
BENCH_LOOP(release,
           exit_on_error(pmc_region_begin("top") | pmc_region_end("top") | pmc_region_release()))
BENCH_LOOP(papi_release, exit_on_error(PAPI_hl_region_begin("top") || PAPI_hl_region_end("top") ||
                                       PAPI_hl_stop()))
BENCH_LOOP(pause_resume, exit_on_error(pmc_region_pause()); exit_on_error(pmc_region_resume()))
BENCH_LOOP(join_leave, exit_on_error(pmc_region_leave(pmc_region_join(joined_region))))
BENCH_LOOP(read_open,
           exit_on_error(pmc_region_read(nullptr, 0, 0, nullptr, values, VALUE_CAPACITY)))
BENCH_LOOP(papi_read_open, exit_on_error(PAPI_hl_read("level")))
BENCH_LOOP(read_top,
           exit_on_error(pmc_region_read(top_path, 1, 0, nullptr, values, VALUE_CAPACITY)))
BENCH_LOOP(read_self, exit_on_error(pmc_region_read(top_path, 1, PMC_REGION_EXCLUSIVE, nullptr,
                                                    values, VALUE_CAPACITY)))
BENCH_LOOP(read_all, exit_on_error(pmc_region_read(top_path, 1, PMC_REGION_ALL_THREADS, nullptr,
                                                   values, VALUE_CAPACITY)))
BENCH_LOOP(run_export, export_report())
BENCH_LOOP(write_report, exit_on_error(pmc_region_write(nullptr)))

static int leader_fd;

static int open_perf_event(uint64_t event, int group)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = event,
                                   .disabled = group < 0,
                                   .exclude_kernel = 1,
                                   .read_format = PERF_FORMAT_GROUP};

    return (int)syscall(SYS_perf_event_open, &attr, 0, -1, group, 0);
}

BENCH_LOOP(run_release_syscalls, uint64_t counts[3];
           exit_on_error(ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0) ||
                         read(leader_fd, counts, sizeof counts) != sizeof counts ||
                         ioctl(leader_fd, PERF_EVENT_IOC_DISABLE, 0)))

static void compare_release(void)
{
    bench_compare("begin + end + release", release, papi_release, 2);
    leader_fd = open_perf_event(PERF_COUNT_SW_TASK_CLOCK, -1);
    exit_on_error(open_perf_event(PERF_COUNT_SW_CONTEXT_SWITCHES, leader_fd) < 0);
    bench_compare("  lower bound: enable, read and disable", run_release_syscalls, papi_release, 0);
}

static void compare_sized(const char *format, int size, bench_fn *pmcapi_work, bench_fn *papi_work)
{
    char label[64];

    snprintf(label, sizeof label, format, size);
    bench_compare(label, pmcapi_work, papi_work, 2);
}

static void compare_at_depth(int depth)
{
    for (int i = 0; i < depth; i++)
        exit_on_error(pmc_region_begin("level") || PAPI_hl_region_begin("level"));
    joined_region = pmc_region_here();
    compare_sized("read of the open region, depth %d", depth, read_open, papi_read_open);
    compare_sized("pause + resume, depth %d", depth, pause_resume, nullptr);
    for (int i = 0; i < depth; i++)
        exit_on_error(pmc_region_end("level") || PAPI_hl_region_end("level"));
    compare_sized("join + leave, depth %d", depth, join_leave, nullptr);
}

static void compare_with_children(int count)
{
    char name[16];

    exit_on_error(pmc_region_begin("top"));
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "region %d", i);
        exit_on_error(pmc_region_begin(name) || pmc_region_end(name));
    }
    exit_on_error(pmc_region_end("top"));
    compare_sized("read by path, %d regions inside", count, read_top, nullptr);
    compare_sized("the same without the %d inside", count, read_self, nullptr);
    compare_sized("export of %d regions", count, run_export, nullptr);
    compare_sized("write of %d regions to /dev/null", count, write_report, nullptr);
}

static void *run_one_region(void *unused)
{
    exit_on_error(pmc_region_begin("top") || pmc_region_end("top"));
    return unused;
}

static void compare_with_exited_threads(int count)
{
    static int exited_count;
    pthread_t thread;

    for (; exited_count < count; exited_count++)
        exit_on_error(pthread_create(&thread, nullptr, run_one_region, nullptr) ||
                      pthread_join(thread, nullptr));
    compare_sized("read of all threads, %d of them ended", count, read_all, nullptr);
}

int main(void)
{
    bench_keep_perf_active();
    printf("other calls with %s\n", getenv("PMC_EVENTS"));
    bench_print_header("PAPI");
    bench_compare("configure", configure, nullptr, 0);
    bench_compare("event count", count_events, nullptr, 0);
    bench_compare("event name", get_event_name, nullptr, 0);
    compare_release();
    bench_compare("here", get_current_region, nullptr, 0);
    compare_at_depth(1);
    compare_at_depth(10);
    compare_with_children(100);
    compare_with_children(1000);
    compare_with_exited_threads(10);
    compare_with_exited_threads(100);
    _exit(EXIT_SUCCESS); /* skips PAPI's exit handler, which writes every call */
}
