/* The input is an event name, a value of CUDA_VISIBLE_DEVICES and the contents of /proc/net/dev,
 * separated by the first two newlines. The stand-in for NVML is linked. */
#include "sources/nvml_stand_in.h"

#include <pmcapi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

extern struct nvml_stand_in nvml_stand_in;

static char root[] = "/tmp/pmc-fuzz-XXXXXX";
static char paths[3][sizeof root + sizeof "/proc/net/dev"];

static void remove_root(void)
{
    for (int i = 2; i >= 0; i--)
        remove(paths[i]);
    remove(root);
}

int LLVMFuzzerInitialize(int *, char ***)
{
    if (!mkdtemp(root) || atexit(remove_root) != 0)
        abort();
    sprintf(paths[0], "%s/proc", root);
    sprintf(paths[1], "%s/proc/net", root);
    sprintf(paths[2], "%s/proc/net/dev", root);
    if (mkdir(paths[0], 0700) != 0 || mkdir(paths[1], 0700) != 0)
        abort();
    setenv("PMC_SYSROOT", root, 1);
    nvml_stand_in.used_bytes = 1;
    return 0;
}

/* An event either fails with a message, or has a value of at most `max_value`. */
static void check_event(const char *prefix, const char *name, uint64_t max_value)
{
    char event[256];
    struct pmc_value value = {.status = PMC_NOT_COUNTED};
    pmc_set *set;

    snprintf(event, sizeof event, "%s%.*s", prefix, (int)strcspn(name, ",{}\r"), name);
    if (pmc_set_create(&set, nullptr) != 0)
        abort();
    if (pmc_set_add(set, event) == 0 && pmc_set_start(set) == 0)
        pmc_set_read_detail(set, &value, 1);
    if (value.status == PMC_NOT_COUNTED ? !pmc_last_error()[0] : value.value > max_value)
        abort();
    pmc_set_destroy(set);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *input = strndup(size ? (const char *)data : "", size), *rest = input;
    const char *name = strsep(&rest, "\n"), *selection = strsep(&rest, "\n");
    FILE *file = fopen(paths[2], "w");

    if (!file || fputs(rest ?: "", file) < 0 || fclose(file) != 0)
        abort();
    setenv("CUDA_VISIBLE_DEVICES", selection ?: "", 1);
    check_event("net-tx-bytes", "", 0);
    check_event("net::", name, 0);
    check_event("infiniband::", name, 0);
    check_event("app::", name, 0);
    check_event("gpu::", name, UINT64_MAX);
    check_event("gpu::memory-used", "", 111); /* each GPU at most once */
    free(input);
    return 0;
}
