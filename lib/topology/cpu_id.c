#include "topology/cpu_id.h"

#include "topology/core_types.h"
#include "util/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

constexpr unsigned HYGON_SIGNATURE = 0x6f677948; /* "Hygo" */

/* The vendor in the high half and the signature in the low half. Hypervisors trap CPUID, so the
 * result is cached. */
static uint64_t get_identification(void)
{
    static uint64_t cached;
    uint64_t identification = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    unsigned signature;
    unsigned vendor;
    unsigned ignored[3];

    if (identification)
        return identification;
    __cpuid(0, ignored[0], vendor, ignored[1], ignored[2]);
    __cpuid(1, signature, ignored[0], ignored[1], ignored[2]);
    identification = (uint64_t)vendor << 32 | signature;
    __atomic_store_n(&cached, identification, __ATOMIC_RELAXED);
    return identification;
}

static int read_revision(const struct core_type *)
{
    return (int)(get_identification() & 0xf);
}

static void read_cpu_id(char id[CPU_ID_SIZE], const struct core_type *)
{
    unsigned signature = (unsigned)get_identification();
    unsigned vendor = (unsigned)(get_identification() >> 32);
    unsigned family = signature >> 8 & 0xf;
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    if (family == 0xf)
        family += signature >> 20 & 0xff;
    const char *vendor_name = vendor == signature_INTEL_ebx ? "intel"
                              : vendor == signature_AMD_ebx ? "amd"
                              : vendor == HYGON_SIGNATURE   ? "hygon"
                                                            : nullptr;
    if (vendor_name)
        format_x86_cpu_id(id, vendor_name, family, model);
}

#elif defined(__aarch64__) || defined(__arm__)

/* Without the file it is 0, and the ID arm-00-000 still has the architectural events. */
static unsigned read_midr(const struct core_type *core)
{
    char contents[32];

    pmc__sysfs_read(contents, sizeof contents,
                    "/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", core->first_cpu);
    return (unsigned)strtoull(contents, nullptr, 16);
}

static int read_revision(const struct core_type *core)
{
    return (int)get_arm_revision(read_midr(core));
}

static void read_cpu_id(char id[CPU_ID_SIZE], const struct core_type *core)
{
    if (strncmp(core->name, "armv7", strlen("armv7")) == 0)
        snprintf(id, CPU_ID_SIZE, "%s", core->name);
    else
        format_arm_cpu_id(id, read_midr(core));
}

#elif defined(__powerpc__)
#include <sys/auxv.h>

static int read_revision(const struct core_type *)
{
    return -1;
}

/* AT_BASE_PLATFORM is the physical CPU, not the partition's compatibility mode. */
static void read_cpu_id(char id[CPU_ID_SIZE], const struct core_type *)
{
    const char *platform = (const char *)getauxval(AT_BASE_PLATFORM); // NOLINT(*-int-to-ptr)

    snprintf(id, CPU_ID_SIZE, "%s", platform ? platform : "");
}

#else

static int read_revision(const struct core_type *)
{
    return -1;
}

static void read_cpu_id(char id[CPU_ID_SIZE], const struct core_type *)
{
    char contents[1024];

    pmc__sysfs_read(contents, sizeof contents, "/proc/cpuinfo");
    bool is_74k = strstr(contents, "MIPS 74K") || strstr(contents, "MIPS 1074K");
    snprintf(id, CPU_ID_SIZE, "%s", is_74k ? "mips-74k" : "");
}

#endif

/* If the list is too short, its last ID applies to the remaining core types. */
static void copy_id_from_list(char id[CPU_ID_SIZE], const char *list, size_t index)
{
    for (; index > 0 && strchr(list, ','); index--)
        list = strchr(list, ',') + 1;
    snprintf(id, CPU_ID_SIZE, "%.*s", (int)strcspn(list, ","), list);
}

const char *pmc__get_forced_cpu_ids(void)
{
    const char *ids = secure_getenv("PMC_CPU");

    return ids && *ids ? ids : nullptr;
}

void pmc__get_cpu_id(char id[CPU_ID_SIZE], size_t core_type)
{
    const char *forced_ids = pmc__get_forced_cpu_ids();

    id[0] = '\0';
    if (forced_ids)
        copy_id_from_list(id, forced_ids, core_type);
    else
        read_cpu_id(id, pmc__get_core_type(core_type));
}

int pmc__get_cpu_revision(size_t core_type)
{
    return pmc__get_forced_cpu_ids() ? -1 : read_revision(pmc__get_core_type(core_type));
}

bool pmc__dies_share_energy_counter(void)
{
    char id[CPU_ID_SIZE];

    pmc__get_cpu_id(id, 0);
    return strncasecmp(id, "amd-", strlen("amd-")) == 0 ||
           strncasecmp(id, "hygon-", strlen("hygon-")) == 0;
}
