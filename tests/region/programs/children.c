/* A parent and its child each cause PAGE_COUNT page faults in "work", and add 1 to a counter. The
 * argument is "fork", "exec", or "early" to fork before the first region. */
#include "touch.h"

#include <pmcapi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { PAGE_COUNT = 1000 };

static void do_work(void)
{
    pmc_counter *items;

    if (pmc_counter_create(&items, "items", nullptr) != 0)
        abort();
    pmc_counter_add(items, 1);
    touch_pages(PAGE_COUNT);
}

static void run_child(void)
{
    pmc_region_begin("work");
    do_work();
    pmc_region_end("work");
    exit(EXIT_SUCCESS);
}

int main(int, char **argv)
{
    bool is_early = strcmp(argv[1], "early") == 0;

    if (strcmp(argv[1], "child") == 0 || (is_early && fork() == 0))
        run_child();
    pmc_region_begin("work");
    if (!is_early && fork() == 0) {
        if (strcmp(argv[1], "exec") == 0)
            execl(argv[0], argv[0], "child", (char *)nullptr);
    } else {
        wait(nullptr);
    }
    do_work();
    pmc_region_end("work");
    return 0;
}
