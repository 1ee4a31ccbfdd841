/* papi_version: prints the version of the PAPI interface. */
#include "addons/papi/tools/header.h"

int main(void)
{
    print_version("PAPI Version");
    return finish_output();
}
