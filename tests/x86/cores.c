#include "cores.h"

#include "support/support.h"

#include <stdlib.h>
#include <string.h>

static const struct core_type core_types[] = {
    {SKYLAKE_SERVER, "intel", 0, "cpu", 4, true, "stalled-cycles-backend"},
    {ZEN5, "amd", 0, "cpu", 8, true, "backend-bound-slots"},
    {GOLDEN_COVE, "hybrid", 0, "cpu_core", 6, false, "backend-bound-slots@cpu_core"},
    {GRACEMONT, "hybrid", 1, "cpu_atom", 5, false, "backend-bound-slots@cpu_atom"},
};

static const struct core_type *find_core_type(int index)
{
    const char *guest = getenv("PMC_GUEST_PMU");

    for (int i = 0; guest && i < COUNT_OF(core_types); i++)
        if (strcmp(core_types[i].guest, guest) == 0 && index-- == 0)
            return &core_types[i];
    return nullptr;
}

int count_core_types(void)
{
    int count = 0;

    while (find_core_type(count))
        count++;
    return count;
}

bool is_hybrid_guest(void)
{
    return count_core_types() > 1;
}

const struct core_type *select_core_type(int index)
{
    const struct core_type *core = find_core_type(index);

    EXPECT(core, "this guest has no core type %d", index);
    pin_to_cpu(core->cpu);
    return core;
}
