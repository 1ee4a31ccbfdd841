/* A minimal client. It exits with 0 if the installed library counts task-clock. */
#include <pmcapi.h>
#include <stdio.h>

int main(void)
{
    pmc_set *set;
    uint64_t ns = 0;

    if (pmc_set_create(&set, NULL) || pmc_set_add(set, "task-clock") || pmc_set_start(set)) {
        fprintf(stderr, "%s\n", pmc_last_error());
        return 1;
    }
    for (volatile int i = 0; i < 10000000; i++)
        continue;
    int error = pmc_set_stop(set, &ns, 1);
    pmc_set_destroy(set);
    return error || ns < 100000;
}
