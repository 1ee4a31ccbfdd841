/* vendor event|group NAME: prints the microseconds that the first look-up of a process takes. */
#include "bench.h"
#include "event/event.h"

#include <pmcapi.h>

int main(int argc, char **argv)
{
    const struct pmc_metric_group *group;
    struct event *event = nullptr;

    if (argc != 3)
        return 2;
    double start = bench_get_time();
    int error = strcmp(argv[1], "event") == 0 ? pmc__event_resolve(&event, argv[2])
                                              : pmc_metric_group_find(&group, argv[2]);
    printf("%.0f\n", (bench_get_time() - start) / 1000);
    if (error)
        fprintf(stderr, "%s\n", pmc_last_error());
    pmc__event_free(event);
    return error ? 1 : 0;
}
