/* Part of check_faults: each allocation of a first region and its report fails in turn. */
#include "faults/hooks.h"

#include <fcntl.h>
#include <pmcapi.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int EXIT_ALLOCATION_NOT_REACHED = 3;

static void use_regions_and_write(void)
{
    for (int depth = 0; depth < 2; depth++)
        pmc_region_begin("a");
    for (int depth = 0; depth < 2; depth++)
        pmc_region_end("a");
    pmc_region_start("overlapping");
    pmc_region_stop("overlapping");
    pmc_region_read((const char *[]){"a"}, 1, PMC_REGION_ALL_THREADS, nullptr, nullptr, 0);
    pmc_region_write(nullptr);
}

static void run_with_failed_allocation(long allocation)
{
    struct pmc_region_totals totals;
    int null_fd = open("/dev/null", O_WRONLY);

    if (null_fd >= 0)
        dup2(null_fd, STDERR_FILENO);

    OK(pmc_region_configure(&(struct pmc_region_opts){.size = sizeof(struct pmc_region_opts),
                                                      .events = "task-clock,app::cells,rss-bytes",
                                                      .output = "/dev/null"}));
    hooks.allocations_left = allocation;
    use_regions_and_write();
    if (hooks.allocations_left > 0)
        _exit(EXIT_ALLOCATION_NOT_REACHED);

    OK(pmc_region_begin("b"));
    OK(pmc_region_end("b"));
    OK(pmc_region_read((const char *[]){"b"}, 1, 0, &totals, nullptr, 0));
    OK(pmc_region_write(nullptr));
    _exit(totals.calls == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

TEST_LOOP_IF(regions_work_after_any_failed_allocation, 3, !SANITIZER_ENABLED)
{
    int status = 0;
    long allocation = 1;

    skip_unless_hooks();
    setenv("PMC_TRACE", _i == 1 ? "1" : "0", 1);
    setenv("PMC_SCOPE", _i == 2 ? "process" : "thread", 1);
    pmc_ticks_hz();
    pmc_metric_at(0);
    for (; status == 0; allocation += is_in_guest() ? 37 : 1) {
        if (fork() == 0)
            run_with_failed_allocation(allocation);
        wait(&status);
    }
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_ALLOCATION_NOT_REACHED,
           "status %#x just before allocation %ld", status, allocation);
    ck_assert_int_gt(allocation, 50);
}
