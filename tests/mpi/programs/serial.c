/* Causes 500 page faults, runs a child program, and exits with 3. */
#include "../../region/programs/touch.h"

#include <stdlib.h>

int main(void)
{
    touch_pages(500);
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
    touch_pages(1);
#endif
    return system("/bin/true") + 3;
}
