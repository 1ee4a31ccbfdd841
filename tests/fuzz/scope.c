#include "scope/scope.h"

#include <pmcapi/base.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An accepted scope has sorted, distinct targets. A rejected one sets an error message. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *spec = strndup(size ? (const char *)data : "", size);
    struct scope scope;
    struct target *targets;
    size_t count;

    setenv("HWLOC_SYNTHETIC", "pack:2 [numa] l3:2 core:4 pu:2", 0);
    int error = pmc__scope_parse(&scope, spec, size % 2);
    free(spec);
    if (error && !pmc_last_error()[0])
        abort();
    if (error)
        return 0;
    if (pmc__scope_list_targets(&scope, DOMAIN_TASK, nullptr, &targets, &count) != 0 || count == 0)
        abort();
    for (size_t i = 1; i < count; i++)
        if (targets[i].tid < targets[i - 1].tid ||
            (targets[i].tid == targets[i - 1].tid && targets[i].cpu <= targets[i - 1].cpu))
            abort();
    free(targets);
    pmc__scope_free(&scope);
    return 0;
}
