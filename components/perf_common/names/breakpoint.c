/* Hardware breakpoints in perf's syntax: mem:ADDRESS[/BYTES][:ACCESS]. */
#include "perf_common/classes.h"
#include "perf_common/names/resolvers.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#if defined(__x86_64__) || defined(__i386__)
#define INSTRUCTION_BYTES sizeof(long) /* the length that the kernel requires */
#else
#define INSTRUCTION_BYTES 4
#endif

static const struct access {
    const char *suffix;
    uint32_t bp_type;
    const char *description;
} accesses[] = {
    {"", HW_BREAKPOINT_RW, "Reads and writes of"},
    {":rw", HW_BREAKPOINT_RW, "Reads and writes of"},
    {":wr", HW_BREAKPOINT_RW, "Reads and writes of"},
    {":r", HW_BREAKPOINT_R, "Reads of"},
    {":w", HW_BREAKPOINT_W, "Writes to"},
    {":x", HW_BREAKPOINT_X, "Executions of"},
};

static const struct access *find_access(const char *suffix)
{
    for (size_t i = 0; i < ARRAY_SIZE(accesses); i++)
        if (strcasecmp(suffix, accesses[i].suffix) == 0)
            return &accesses[i];
    return nullptr;
}

/* Four bytes, as in perf, or fewer if the address is not aligned to four. */
static uint64_t get_default_length(uint64_t address, const struct access *access)
{
    if (access->bp_type == HW_BREAKPOINT_X)
        return INSTRUCTION_BYTES;
    if (address % 2 != 0)
        return 1;
    return address % 4 != 0 ? 2 : 4;
}

int pmc__resolve_breakpoint(struct event *event, const char *name)
{
    struct counter_descriptor descriptor = {.class = PERF_BREAKPOINT, .type = PERF_TYPE_BREAKPOINT};

    if (strncasecmp(name, "mem:", 4) != 0)
        return NO_MATCH;

    const char *rest = pmc__parse_uint64(name + 4, &descriptor.config1);
    bool has_length = rest && *rest == '/';
    if (has_length)
        rest = pmc__parse_uint64(rest + 1, &descriptor.config2);
    const struct access *access = rest ? find_access(rest) : nullptr;
    if (!access || (has_length && descriptor.config2 == 0))
        return pmc__fail(PMC_EINVAL, "%s: a breakpoint is mem:0xADDRESS[/BYTES][:r, :w, :rw or :x]",
                         name);
    descriptor.bp_type = access->bp_type;
    if (!has_length)
        descriptor.config2 = get_default_length(descriptor.config1, access);

    int error = pmc__replace_printf(&event->description, "%s %" PRIu64 " bytes at 0x%" PRIx64,
                                    access->description, descriptor.config2, descriptor.config1);
    return error ? error : pmc__event_add_term(event, &descriptor, 1);
}
