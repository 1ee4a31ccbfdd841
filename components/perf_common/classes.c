#include "perf_common/classes.h"

#include <inttypes.h>
#include <stdio.h>

static char *format_encoding(char *end, const struct counter_descriptor *descriptor)
{
    end += sprintf(end, "type=%" PRIu32 " config=0x%" PRIx64, descriptor->type, descriptor->config);
    if (descriptor->config1)
        end += sprintf(end, " config1=0x%" PRIx64, descriptor->config1);
    if (descriptor->config2)
        end += sprintf(end, " config2=0x%" PRIx64, descriptor->config2);
    if (descriptor->bp_type)
        end += sprintf(end, " bp_type=%" PRIu32, descriptor->bp_type);
    return end;
}

#define CLASS(modes, ...) \
    {.default_modes = (modes), .format_encoding = format_encoding, __VA_ARGS__}

const struct counter_class pmc__perf_classes[PERF_CLASS_COUNT] = {
    [PERF_CLASS_CORE] = CLASS(MODE_USER, .is_hardware = true, .is_multiplexable = true),
    [PERF_CLASS_SOFTWARE] = CLASS(MODE_ALL),
    [PERF_CLASS_TRACEPOINT] = CLASS(MODE_ALL, .disable_on_stop = true),
    [PERF_CLASS_BREAKPOINT] = CLASS(MODE_USER, .disable_on_stop = true),
    [PERF_CLASS_OTHER] = CLASS(MODE_ALL),
    [PERF_CLASS_PACKAGE] = CLASS(MODE_ALL, .domain = DOMAIN_PACKAGE, .is_multiplexable = true),
};
