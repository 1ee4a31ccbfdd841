#include "addons/papi/tools/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

void exit_on_error(int result, const char *subject)
{
    if (result >= 0)
        return;
    fflush(stdout);
    PAPI_perror(subject);
    exit(EXIT_FAILURE);
}

void print_version(const char *label)
{
    int version = PAPI_get_opt(PAPI_LIB_VERSION, nullptr);

    printf("%s: %d.%d.%d.%d\n", label, PAPI_VERSION_MAJOR(version), PAPI_VERSION_MINOR(version),
           PAPI_VERSION_REVISION(version), PAPI_VERSION_INCREMENT(version));
}

void print_rule(char character)
{
    for (int i = 0; i < LINE_WIDTH; i++)
        putchar(character);
    putchar('\n');
}

#define PRINT_FIELD(label, format, ...) printf("%-25s: " format "\n", label, __VA_ARGS__)

void print_header(const char *title)
{
    exit_on_error(PAPI_library_init(PAPI_VER_CURRENT), "PAPI_library_init");

    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    const PAPI_component_info_t *component = PAPI_get_component_info(0);
    struct utsname system = {};

    exit_on_error(hardware && component ? PAPI_OK : PAPI_ESYS, "cannot describe the machine");
    uname(&system);
    puts(title);
    print_rule('-');
    print_version("PAPI version             ");
    PRINT_FIELD("Implementation", "pmcapi %s", component->version);
    PRINT_FIELD("Operating system", "%s %s", system.sysname, system.release);
    PRINT_FIELD("Vendor string and code", "%s (%d, %#x)", hardware->vendor_string, hardware->vendor,
                (unsigned)hardware->vendor);
    PRINT_FIELD("Model string and code", "%s (%d, %#x)", hardware->model_string, hardware->model,
                (unsigned)hardware->model);
    PRINT_FIELD("CPUID", "Family/Model/Stepping %d/%d/%d", hardware->cpuid_family,
                hardware->cpuid_model, hardware->cpuid_stepping);
    PRINT_FIELD("CPU Max MHz", "%d", hardware->cpu_max_mhz);
    PRINT_FIELD("CPU Min MHz", "%d", hardware->cpu_min_mhz);
    PRINT_FIELD("Total cores", "%d", hardware->totalcpus);
    PRINT_FIELD("SMT threads per core", "%d", hardware->threads);
    PRINT_FIELD("Cores per socket", "%d", hardware->cores);
    PRINT_FIELD("Sockets", "%d", hardware->sockets);
    PRINT_FIELD("Cores per NUMA region", "%d", hardware->ncpu);
    PRINT_FIELD("NUMA regions", "%d", hardware->nnodes);
    PRINT_FIELD("Running in a VM", "%s", hardware->virtualized ? "yes" : "no");
    PRINT_FIELD("Number Hardware Counters", "%d", component->num_cntrs);
    PRINT_FIELD("Max Multiplex Counters", "%d", component->num_mpx_cntrs);
    PRINT_FIELD("Fast counter read (rdpmc)", "%s", component->fast_counter_read ? "yes" : "no");
    if (component->partially_disabled)
        PRINT_FIELD("No hardware events", "%s", component->partially_disabled_reason);
    print_rule('-');
    putchar('\n');
}

void get_named_event_info(const char *name, PAPI_event_info_t *info)
{
    int code = 0;

    exit_on_error(PAPI_event_name_to_code(name, &code), name);
    exit_on_error(PAPI_get_event_info(code, info), name);
}

int finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    perror("cannot write to standard output");
    return EXIT_FAILURE;
}
