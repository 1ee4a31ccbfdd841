/* Compares the sampler with PAPI's overflow handler, which is how PAPI delivers samples. */
#include "bench.h"

#include <err.h>
#include <papi.h>
#include <pmcapi.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { ROUNDS = 21, MAX_PAGES = 10000 };

static size_t page_size, sample_count;
static volatile char *memory;
static pmc_sampler *sampler;
static int papi_set = PAPI_NULL;
static size_t ring_bytes;

static void check_result(int result)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s", pmc_last_error());
}

static void start_pmcapi(void)
{
    struct pmc_sampler_opts opts = {.size = sizeof opts, .event = "page-faults", .period = 1};

    check_result(pmc_sampler_start(&sampler, &opts));
}

static void drain_pmcapi(void)
{
    const struct pmc_record *record;

    while (pmc_sampler_next(sampler, &record) == 0 && record && record->type != PMC_RECORD_END)
        sample_count++;
}

static void end_pmcapi(void)
{
    check_result(pmc_sampler_stop(sampler));
    pmc_sampler_destroy(sampler);
}

static void on_overflow(int, void *, long long, void *)
{

    sample_count++;
}

static int papi_event;

static void start_papi(void)
{
    if (PAPI_create_eventset(&papi_set) || PAPI_add_event(papi_set, papi_event) ||
        PAPI_overflow(papi_set, papi_event, 1, 0, on_overflow) || PAPI_start(papi_set))
        errx(EXIT_FAILURE, "PAPI cannot sample page faults");
}

static void end_papi(void)
{
    long long count;

    PAPI_stop(papi_set, &count);
    PAPI_overflow(papi_set, papi_event, 0, 0, on_overflow);
    PAPI_cleanup_eventset(papi_set);
    PAPI_destroy_eventset(&papi_set);
}

static void open_and_map(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS,
                                   .sample_period = 1,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    void *ring = mmap(nullptr, page_size + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (ring == MAP_FAILED)
        err(EXIT_FAILURE, "mapping a ring");
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    munmap(ring, page_size + ring_bytes);
    close(fd);
}

BENCH_LOOP(cycle_pmcapi, start_pmcapi(); end_pmcapi())
BENCH_LOOP(cycle_papi, start_papi(); end_papi())
BENCH_LOOP(cycle_lower_bound, open_and_map())
BENCH_LOOP(drain_empty, drain_pmcapi())
BENCH_LOOP(describe_sampler, pmc_sampler_describe(sampler))

static void do_nothing(void)
{
}

struct variant {
    void (*start)(void), (*drain)(void), (*end)(void);
    double fault_ns, drain_ns; /* the minimum over the rounds, per page */
};

static void time_faults(struct variant *variant, size_t pages)
{
    madvise((void *)memory, pages * page_size, MADV_DONTNEED);
    variant->start();
    sample_count = 0;
    double begin = bench_get_time();
    for (size_t i = 0; i < pages; i++)
        memory[i * page_size] = 1;
    double middle = bench_get_time();
    variant->drain();
    double fault_ns = (middle - begin) / (double)pages;
    double drain_ns = (bench_get_time() - middle) / (double)pages;
    variant->end();
    if (variant->start != do_nothing && sample_count < pages)
        errx(EXIT_FAILURE, "only %zu of %zu faults gave a sample", sample_count, pages);
    if (variant->fault_ns == 0 || fault_ns < variant->fault_ns)
        variant->fault_ns = fault_ns;
    if (variant->drain_ns == 0 || drain_ns < variant->drain_ns)
        variant->drain_ns = drain_ns;
}

static void compare_samples(size_t pages)
{
    struct variant variants[] = {{.start = do_nothing, .drain = do_nothing, .end = do_nothing},
                                 {.start = start_pmcapi, .drain = drain_pmcapi, .end = end_pmcapi},
                                 {.start = start_papi, .drain = do_nothing, .end = end_papi}};
    char label[64];

    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < sizeof variants / sizeof *variants; i++)
            time_faults(&variants[i], pages);
    snprintf(label, sizeof label, "a sample, taken and read, among %zu", pages);
    bench_print_row(label, variants[1].fault_ns + variants[1].drain_ns - variants[0].fault_ns,
                    variants[2].fault_ns - variants[0].fault_ns, 2);
    bench_print_row("  of that, pmc_sampler_next", variants[1].drain_ns, 0, 0);
}

int main(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    memory = mmap(nullptr, MAX_PAGES * page_size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, MAX_PAGES * page_size, MADV_NOHUGEPAGE);
    bench_keep_perf_active();
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        PAPI_event_name_to_code("perf::PAGE-FAULTS", &papi_event) != PAPI_OK)
        errx(EXIT_FAILURE, "this PAPI cannot count here");
    bench_print_header("PAPI");
    compare_samples(MAX_PAGES / 10);
    compare_samples(MAX_PAGES);
    start_pmcapi();
    ring_bytes = pmc_sampler_describe(sampler)->ring_bytes;
    bench_compare("pmc_sampler_next with nothing to read", drain_empty, nullptr, 0);
    bench_compare("pmc_sampler_describe", describe_sampler, nullptr, 0);
    end_pmcapi();
    bench_compare("start to destroy", cycle_pmcapi, cycle_papi, 0);
    bench_compare("  lower bound: open, map the ring, enable, and undo it", cycle_lower_bound,
                  cycle_papi, 0);
    return 0;
}
