#include "scope/cpu_selector.h"

#include "scope/detail.h"
#include "util/error.h"

int pmc__scope_list_selected_targets(const struct scope *scope, enum counter_domain domain,
                                     hwloc_const_bitmap_t cpus, struct cpu_selector selector,
                                     struct target **targets, size_t *count)
{
    struct scope_detail detail = *scope->detail;
    struct scope selected = *scope;
    unsigned cpu = (unsigned)selector.cpu;

    *targets = nullptr;
    *count = 0;
    if (selector.kind == SELECT_OTHER_CPUS && scope->kind == SCOPE_CPUS)
        return 0;

    int error = pmc__scope_get_topology(scope, &detail.topology);
    if (error)
        return error;
    if (!hwloc_bitmap_isset(detail.topology->online, cpu))
        return pmc__fail(PMC_EUNAVAIL, ":cpu=%u: that CPU does not exist, or is offline", cpu);
    if (!(detail.cpus = hwloc_bitmap_dup(detail.topology->online)))
        return pmc__fail_memory();
    selected.detail = &detail;
    selected.kind = domain == DOMAIN_PACKAGE ? SCOPE_CPUS : scope->kind;
    if ((selector.kind == SELECT_ONE_CPU ? hwloc_bitmap_only : hwloc_bitmap_clr)(detail.cpus, cpu))
        error = pmc__fail_memory();
    else
        error = pmc__scope_list_targets(&selected, domain, cpus, targets, count);
    hwloc_bitmap_free(detail.cpus);
    return error;
}
