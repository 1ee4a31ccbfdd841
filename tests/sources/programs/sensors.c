/* One region that is long enough for a slow sensor, and one whose calls are not. */
#include <pmcapi.h>
#include <unistd.h>

int main(void)
{
    pmc_region_begin("long");
    for (int i = 0; i < 60; i++) {
        pmc_region_begin("short");
        usleep(20000);
        pmc_region_end("short");
    }
    pmc_region_end("long");
    return 0;
}
