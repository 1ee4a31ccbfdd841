/* The only place that names the back ends. */
#include "component/component.h"
#include "util/compiler.h"

extern const struct component pmc__rdpmc_component;
extern const struct component pmc__rdpmc_faults_component;
extern const struct component pmc__perf_event_component;
extern const struct component pmc__kmod_component;
extern const struct component pmc__os_component;
extern const struct component pmc__powercap_component;
extern const struct component pmc__times_component;
extern const struct component pmc__io_component;
extern const struct component pmc__memory_component;
extern const struct component pmc__network_component;
extern const struct component pmc__infiniband_component;
extern const struct component pmc__frequency_component;
extern const struct component pmc__temperature_component;
extern const struct component pmc__app_component;
extern const struct component pmc__nvml_component;

const struct component *const pmc__components[] = {
    &pmc__rdpmc_component,       &pmc__rdpmc_faults_component,
    &pmc__perf_event_component,  &pmc__kmod_component,
    &pmc__os_component,          &pmc__powercap_component,
    &pmc__times_component,       &pmc__io_component,
    &pmc__memory_component,      &pmc__network_component,
    &pmc__infiniband_component,  &pmc__frequency_component,
    &pmc__temperature_component, &pmc__app_component,
    &pmc__nvml_component,        nullptr,
};
static_assert(ARRAY_SIZE(pmc__components) - 1 <= COMPONENT_LIMIT);
