/* Each allocation of the first use of the vendor tables fails in turn. */
#include "hooks.h"

#include <stdlib.h>
#include <sys/wait.h>

constexpr int EXIT_ALLOCATION_NOT_REACHED = 3;

static void load_with_failed_allocation(long allocation)
{
    hooks.allocations_left = allocation;
    int result = pmc_definitions_load_vendor();
    if (hooks.allocations_left > 0)
        _exit(EXIT_ALLOCATION_NOT_REACHED);

    EXPECT(result == 0 || result == PMC_ENOMEM, "allocation %ld gave %d", allocation, result);
    OK(pmc_definitions_load_vendor());
    OK(pmc_metric_find(&(const struct pmc_metric *){nullptr}, "branch_share"));
    _exit(EXIT_SUCCESS);
}

TEST_IF(vendor_metrics_load_after_any_failed_allocation, !SANITIZER_ENABLED && !is_in_guest())
{
    char directory[] = "/tmp/pmc-test-XXXXXX";
    int status = 0;
    long allocation = 0;

    skip_unless_hooks();
    EXPECT(mkdtemp(directory), "mkdtemp failed");
    setenv("PMC_EVENT_DIR", directory, 1);
    setenv("PMC_CPU", "intel-6-55", 1);
    /* NOLINTNEXTLINE(bugprone-command-processor) */
    if (system("\"$PMC_BUILDDIR/pmc_avail\" --import \"$PMC_SRCDIR/tests/vendor/tables\" "
               ">/dev/null")) {
        rmdir(directory);
        skip("pmc_avail cannot import tables");
    }
    pmc_metric_at(0);
    while (status == 0) {
        allocation++;
        if (fork() == 0)
            load_with_failed_allocation(allocation);
        wait(&status);
    }
    EXPECT(chdir(directory) == 0 && unlink("vendor-tables.index") == 0 && rmdir(directory) == 0,
           "cannot remove %s", directory);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_ALLOCATION_NOT_REACHED,
           "status %#x at allocation %ld", status, allocation);
    ck_assert_int_gt(allocation, 5);
}
