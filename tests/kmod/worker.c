/* The command that the tests start: worker COMMAND NUMBER. */
#include "fixture.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    struct pmcapi_sample sample;

    if (argc != 3)
        return 2;
    unsigned long number = strtoul(argv[2], nullptr, 10);
    if (strcmp(argv[1], "read") == 0)
        return ioctl((int)number, PMCAPI_READ, &sample) == 0 ? 0 : errno;
    char *memory = map_fresh_pages(number);
    bool in_region = strcmp(argv[1], "region") == 0;
    if (in_region)
        pmc_region_begin("touch");
    touch_pages(memory, number);
    if (in_region)
        pmc_region_end("touch");
    return strcmp(argv[1], "faults-as-root") == 0 && geteuid() != 0;
}
