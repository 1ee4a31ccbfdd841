/* run_command REGION [COMMAND [ARGUMENT]...]: calls REGION once, and then runs the shell COMMAND.
 */
#include <pmcapi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    pmc_region_begin(argv[1]);
    pmc_region_end(argv[1]);
    return argc > 2 && system(argv[2]) != 0;
}
