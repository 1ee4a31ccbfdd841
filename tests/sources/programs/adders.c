/* Runs more processes than a segment has blocks. Each adds 1, and checks that its set sees only
 * that, whatever an earlier process left in the block. */
#include <pmcapi.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESS_COUNT = 4200, CHECKED_COUNT = 10 };

static int add_in_set(pmc_counter *counter)
{
    pmc_set *set;
    uint64_t count;

    if (pmc_set_create(&set, &(struct pmc_set_opts){.scope = "process"}) ||
        pmc_set_add(set, "app::cells") || pmc_set_start(set))
        return 1;
    pmc_counter_add(counter, 1);
    return pmc_set_read(set, &count, 1) || count != 1;
}

int main(void)
{
    pmc_counter *counter;
    int status = pmc_counter_create(&counter, "cells", nullptr);

    for (int i = 0; status == 0 && i < PROCESS_COUNT; i++) {
        if (fork() == 0) {
            if (i >= PROCESS_COUNT - CHECKED_COUNT)
                _exit(add_in_set(counter));
            pmc_counter_add(counter, 1);
            _exit(0);
        }
        if (wait(&status) < 0)
            return 1;
    }
    return status != 0;
}
