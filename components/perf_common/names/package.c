/* Portable names for package-wide events: memory traffic and energy. */
#include "perf_common/names/resolvers.h"
#include "topology/cpu_id.h"

#include <unistd.h>

#ifdef __aarch64__
#define CONTROLLER_MODULES "arm_cspmu_module and nvidia_cspmu on NVIDIA Grace"
#else
#define CONTROLLER_MODULES "intel_uncore or amd_uncore"
#endif

constexpr int64_t LINE_BYTES = 64;
enum quantity : unsigned char { READ, WRITE, ENERGY };

static const struct package_event {
    const char *name, *description, *unit;
    enum quantity quantity;
} package_events[] = {
    {"memory-read-bytes", "Bytes that the package read from memory", "bytes", READ},
    {"memory-write-bytes", "Bytes that the package wrote to memory", "bytes", WRITE},
    {"energy-pkg", "Energy that the package used", "nJ", ENERGY},
    {"energy-ram", "Energy that the package's memory used", "nJ", ENERGY},
};

/* Memory controllers. Of those in one tier, the first that the kernel lists is used. A CAS command
 * transfers one cache line, or half of one in Sapphire Rapids' HBM. */
static const struct controller {
    const char *family;
    const char *terms[2][2]; /* indexed by READ or WRITE, then by sub-channel */
    int64_t bytes[2];        /* for each count; 0 if sysfs has a named event with a scale */
    const char *cpu_ids; /* the CPUs to which it applies, each followed by a space; null for all */
    bool is_second_tier;
} controllers[] = {
    {"uncore_imc",
     {{"cas_count_read_sch0", "cas_count_read_sch1"},
      {"cas_count_write_sch0", "cas_count_write_sch1"}}},
    /* On these CPUs, an older kernel's cas_count_read has only the first sub-channel. */
    {"uncore_imc",
     {{"event=0x05,umask=0xcf", "event=0x06,umask=0xcf"},
      {"event=0x05,umask=0xf0", "event=0x06,umask=0xf0"}},
     {LINE_BYTES, LINE_BYTES},
     "intel-6-ad intel-6-ae intel-6-af intel-6-b6 intel-6-dd "},
    {"uncore_imc", {{"cas_count_read"}, {"cas_count_write"}}},
    {"uncore_imc", {{"data_reads"}, {"data_writes"}}},
    {"uncore_imc_free_running", {{"data_read"}, {"data_write"}}},
    {"amd_umc", {{"event=0x0a,rdwrmask=1"}, {"event=0x0a,rdwrmask=2"}}, {LINE_BYTES, LINE_BYTES}},
    {"nvidia_scf_pmu", {{"cmem_rd_data"}, {"cmem_wr_total_bytes"}}, {32, 1}},
    {"uncore_hbm",
     {{"event=0x05,umask=0xcf"}, {"event=0x05,umask=0xf0"}},
     {LINE_BYTES / 2, LINE_BYTES / 2},
     .is_second_tier = true},
};

static bool applies_to_cpu(const struct controller *controller)
{
    char id[CPU_ID_SIZE];

    if (!controller->cpu_ids)
        return true;
    pmc__get_cpu_id(id, 0);
    const char *match = *id ? strcasestr(controller->cpu_ids, id) : nullptr;
    return match && match[strlen(id)] == ' ';
}

static int add_traffic(struct event *event, const struct directory *pmus,
                       const struct controller *controller, enum quantity direction)
{
    const char *const *terms = controller->terms[direction];
    int64_t bytes = controller->bytes[direction];
    size_t first_term = event->term_count;
    int error = 0;

    for (size_t i = 0; !error && i < pmus->count; i++) {
        const char *pmu = pmc__directory_get_name(pmus, i);

        if (!pmc__pmu_is_in_family(pmu, controller->family, strlen(controller->family)) ||
            (!strchr(terms[0], '=') && !pmc__pmu_has_event(pmu, terms[0])))
            continue;
        error = pmc__add_pmu_terms(event, pmu, terms[0]);
        if (!error && terms[1])
            error = pmc__add_pmu_terms(event, pmu, terms[1]);
    }
    for (size_t i = first_term; bytes && i < event->term_count; i++)
        event->terms[i].weight = bytes;
    return error;
}

static int fail_no_controller(const struct event *event)
{
    char path[PATH_MAX];

    if (access(pmc__sysfs_format_path(path, PMU_DIRECTORY "/amd_df"), F_OK) == 0)
        return pmc__fail(
            PMC_EUNAVAIL,
            "%s: amd_df does not distinguish reads from writes; the metric "
            "memory-bandwidth has their sum on EPYC and desktop processors up to Zen 3, "
            "and later ones need amd_umc, of Linux 6.7",
            event->name);
    return pmc__fail(
        PMC_EUNAVAIL,
        "%s: the kernel lists no memory controller that counts it (uncore_imc, amd_umc "
        "or nvidia_scf_pmu); on bare metal, load %s",
        event->name, CONTROLLER_MODULES);
}

static int resolve_traffic(struct event *event, enum quantity direction)
{
    struct directory pmus;
    int error = pmc__pmu_list(&pmus);

    for (size_t i = 0; !error && i < ARRAY_SIZE(controllers); i++)
        if ((event->term_count == 0 || controllers[i].is_second_tier) &&
            applies_to_cpu(&controllers[i]))
            error = add_traffic(event, &pmus, &controllers[i], direction);
    pmc__directory_free(&pmus);
    return !error && event->term_count == 0 ? fail_no_controller(event) : error;
}

const struct package_event *pmc__find_package_event(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(package_events); i++)
        if (is_same_name(name, package_events[i].name))
            return &package_events[i];
    return nullptr;
}

int pmc__resolve_package_event(struct event *event, const struct package_event *known)
{
    if (known->quantity == ENERGY && !pmc__pmu_has_event("power", known->name))
        return NO_MATCH;
    int error = pmc__event_set_names(event, known->name, known->description);
    if (!error)
        error = known->quantity == ENERGY ? pmc__add_pmu_terms(event, "power", known->name)
                                          : resolve_traffic(event, known->quantity);
    event->unit = known->unit;
    return error;
}

/* The energy events are omitted, because powercap lists them on every machine. */
int pmc__enumerate_package_events(pmc_event_fn *visit, void *user)
{
    int result = 0;

    for (const struct package_event *known = package_events; !result && known->quantity != ENERGY;
         known++)
        result = visit(&(struct pmc_event_entry){known->name, "", known->description, known->unit,
                                                 PMC_EVENTS_PORTABLE},
                       user);
    return result;
}
