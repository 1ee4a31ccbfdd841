/* Every entry of every table can be encoded, and fits the core's counters. This does not show that
 * it counts the right quantity. */
#include "definitions/cpu.h"
#include "definitions/names.h"
#include "definitions/sum.h"
#include "event/resolve.h"
#include "preset/fixture.h"

#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>

#define CORE "loads stores l1d-accesses l1d-misses l1i-misses dtlb-misses itlb-misses "
#define CACHES CORE "l2-accesses l2-misses llc-accesses llc-misses "
#define FLOPS "flops flops-sp flops-dp "
#define SLOTS "pipeline-slots frontend-bound-slots backend-bound-slots "
#define TOPDOWN SLOTS "retiring-slots bad-speculation-slots "
#define VECTOR "vector-instructions "
#define TRAFFIC "l2-read-bytes l2-write-bytes l3-read-bytes l3-write-bytes "
#define NUMA "local-memory-accesses remote-memory-accesses "

static const struct known_cpu {
    const char *id, *key;
    size_t counters;
    const char *presets; /* presets that it must define */
    const char *libpfm;  /* libpfm4's name for its PMU, or null */
} cpus[] = {
    {"intel-6-3f", "haswell", 4, CACHES TRAFFIC NUMA, "hsw_ep"},
    {"intel-6-4f", "broadwell", 4, CACHES FLOPS VECTOR, "bdw_ep"},
    {"intel-6-9e", "skylake", 4, CACHES FLOPS VECTOR, "skl"},
    {"intel-6-55", "skylake-sp", 4, CACHES FLOPS VECTOR TRAFFIC NUMA, "skx"},
    {"intel-6-6a", "ice-lake", 8, CACHES FLOPS VECTOR TOPDOWN TRAFFIC NUMA, "icx"},
    {"intel-6-8c", "ice-lake", 8, CACHES FLOPS VECTOR TOPDOWN TRAFFIC, nullptr},
    {"intel-6-8f", "sapphire-rapids", 8, CACHES FLOPS VECTOR TOPDOWN TRAFFIC NUMA "flops-hp ",
     "spr"},
    {"intel-6-ad", "sapphire-rapids", 8, CACHES FLOPS VECTOR TOPDOWN, nullptr},
    {"intel-6-97", "golden-cove", 8, CACHES FLOPS VECTOR TOPDOWN, nullptr},
    {"intel-6-c6", "lion-cove", 10, CACHES FLOPS VECTOR TOPDOWN, nullptr},
    {"intel-6-cc", "cougar-cove", 10, CACHES FLOPS VECTOR TOPDOWN, nullptr},
    {"intel-6-be", "gracemont", 6, CACHES TOPDOWN, nullptr},
    {"intel-6-af", "crestmont", 8, CACHES FLOPS TOPDOWN, nullptr},
    {"intel-6-b6", "crestmont", 8, CACHES FLOPS TOPDOWN, nullptr},
    {"intel-6-dd", "darkmont", 8, CACHES FLOPS VECTOR TOPDOWN NUMA, nullptr},
    {"intel-6-d7", "golden-cove", 8, CACHES FLOPS VECTOR TOPDOWN TRAFFIC, nullptr},
    {"intel-12-01", "coyote-cove", 8, CACHES FLOPS VECTOR TOPDOWN TRAFFIC, nullptr},
    {"intel-13-01", "coyote-cove", 8, CACHES FLOPS VECTOR TOPDOWN TRAFFIC, nullptr},
    {"amd-17-50", "zen1", 6, CORE FLOPS, nullptr},
    {"amd-19-30", "zen3", 6, CACHES NUMA "flops ", nullptr},
    {"amd-1a-d7", "zen5", 6, CACHES FLOPS VECTOR TOPDOWN NUMA, nullptr},
    {"amd-1a-d8", "zen6", 6, CACHES FLOPS VECTOR TOPDOWN NUMA "flops-hp ", nullptr},
    {"amd-1a-50", "zen6", 6, CACHES FLOPS VECTOR TOPDOWN NUMA "flops-hp ", nullptr},
    {"amd-17-01", "zen1", 6, CORE "l2-misses " FLOPS, "amd64_fam17h_zen1"},
    {"amd-17-31", "zen2", 6, CORE "l2-misses flops ", "amd64_fam17h_zen2"},
    {"amd-19-01", "zen3", 6, CACHES "flops ", "amd64_fam19h_zen3"},
    {"amd-19-11", "zen4", 6, CACHES "flops ref-cycles " VECTOR TOPDOWN, "amd64_fam19h_zen4"},
    {"amd-1a-02", "zen5", 6, CACHES FLOPS VECTOR TOPDOWN, nullptr},
    {"arm-41-d08", "armv8", 6, CACHES, nullptr},
    {"arm-41-d0c", "neoverse-n1", 6, CACHES VECTOR, "arm_n1"},
    {"arm-41-d40", "neoverse-v1", 6, CACHES "flops " VECTOR SLOTS, "arm_v1"},
    {"arm-41-d4f", "neoverse-v2", 6, CACHES "flops " VECTOR SLOTS, "arm_v2"},
    {"arm-41-d49", "neoverse-n2", 6, CACHES TRAFFIC "flops " VECTOR, nullptr},
    {"arm-41-d8e", "neoverse-n3", 6, CACHES TRAFFIC "flops " VECTOR SLOTS, nullptr},
    {"arm-41-d84", "neoverse-v3", 6, CACHES TRAFFIC "flops " VECTOR SLOTS, nullptr},
    {"arm-46-003", "monaka", 8, CACHES TRAFFIC FLOPS VECTOR, nullptr},
    {"arm-c0-ac3", "ampere-one", 6, CACHES VECTOR, nullptr},
    {"arm-46-001", "a64fx", 8, CACHES FLOPS VECTOR, "arm_a64fx"},
    {"armv7_cortex_a8", "cortex-a8", 4, CACHES, "arm_ac8"},
    {"armv7_cortex_a9", "cortex-a9", 6, CORE VECTOR, "arm_ac9"},
    {"armv7_cortex_a15", "cortex-a15", 6, CACHES VECTOR, "arm_ac15"},
    {"power9", "power9", 4, CACHES VECTOR, "power9"},
    {"power10", "power10", 4, CACHES VECTOR, "power10"},
    {"mips-74k", "mips-74k", 4, CACHES, "mips_74k"},
    {"intel-6-2a", "generic", 4, "l1d-misses llc-misses dtlb-misses ", nullptr},
    {"amd-1b-00", "generic", 6, "l1d-misses llc-misses dtlb-misses ", nullptr},
};

static bool contains_word(const char *words, const char *word)
{
    for (const char *position = words; *position; position = strchr(position, ' ') + 1)
        if (strncmp(position, word, strlen(word)) == 0 && position[strlen(word)] == ' ')
            return true;
    return false;
}

/* Applies each architecture's constraints on which counters an event can use. */
static void expect_fit(const struct known_cpu *cpu, const struct event *event)
{
    size_t counters = 0;
    size_t odd = 0;
    unsigned power_counters = 0;

    for (size_t i = 0; i < event->term_count; i++) {
        uint64_t code = event->terms[i].descriptor.config;
        unsigned power_counter = (1U << (code >> 16 & 0xf)) & ~1U;

        EXPECT(event->terms[i].weight != 0, "%s: a term of %s cancels", cpu->key, event->name);
        counters += strncmp(cpu->id, "amd", 3) == 0 && (code & 0xf000000ff) == 3 ? 2 : 1;
        odd += code >> 7 & 1;
        if (strncmp(cpu->id, "power", 5) == 0)
            EXPECT(!(power_counters & power_counter), "%s needs one counter twice", event->name);
        power_counters |= power_counter;
    }
    EXPECT(counters > 0 && counters <= cpu->counters, "%s: %s needs %zu counters", cpu->key,
           event->name, counters);
    if (strncmp(cpu->id, "mips", 4) == 0)
        EXPECT(odd <= 2 && counters - odd <= 2, "%s needs three counters of a kind", event->name);
}

static void expect_encoding(const struct known_cpu *cpu, const struct preset_name *preset)
{
    struct event *event;
    int error = pmc__event_resolve(&event, preset->name);

    if (error) {
        EXPECT(error == PMC_EUNAVAIL && !contains_word(cpu->presets, preset->name), "%s: %s",
               cpu->key, pmc_last_error());
        EXPECT_ERROR_CONTAINS(preset->name);
        return;
    }
    const struct event *defined = preset->description ? event : event->fallback;
    EXPECT(defined || !contains_word(cpu->presets, preset->name), "%s lacks %s", cpu->key,
           preset->name);
    if (defined) {
        EXPECT(defined->flags == PMC_EVENT_PRESET, "%s has flags %u", preset->name, defined->flags);
        EXPECT(*defined->formula, "%s has no formula", preset->name);
        expect_fit(cpu, defined);
    }
    pmc__event_free(event);
}

TEST(every_preset_of_every_cpu_encodes_and_fits)
{
    for (const struct known_cpu *cpu = cpus; cpu < cpus + COUNT_OF(cpus); cpu++) {
        use_fake_cpu(cpu->id);
        EXPECT_TEXT(pmc__get_cpu(0).table->key, cpu->key);
        for (size_t i = 0; pmc__get_preset_name(i); i++)
            expect_encoding(cpu, pmc__get_preset_name(i));
    }
}

static void expect_entries(const struct table *table)
{
    struct sum sum;

    for (const struct table_entry *entry = table->entries; entry->preset; entry++) {
        const struct preset_name *name = pmc__find_preset_name(entry->preset);

        EXPECT(name && (name->description || pmc__has_preset_fallback(name->name)),
               "%s: %s is never resolved", table->key, entry->preset);
        EXPECT(pmc__sum_flatten(&sum, table, entry->preset) == (entry->terms != nullptr),
               "%s: %s uses a preset that it lacks", table->key, entry->preset);
        for (size_t i = 0; i < sum.term_count; i++)
            EXPECT(sum.terms[i].code != BY_NAME || find_generic_name(sum.terms[i].name),
                   "%s: no event is called %s", table->key, sum.terms[i].name);
    }
}

/* This also reaches the tables that only hybrid CPUs use. */
TEST(every_entry_is_in_use)
{
    static const struct model *const vendors[] = {
        pmc__intel_models, pmc__amd_models, pmc__arm_models, pmc__power_models, pmc__mips_models};

    for (int i = 0; i < COUNT_OF(vendors); i++)
        for (const struct model *model = vendors[i]; model->ids; model++)
            expect_entries(model->table);
    expect_entries(&pmc__generic_table);
}

/* Skylake-SP's weights are not obvious, so this computes what each sum counts for one instruction
 * of each vector width. */
TEST(intel_flops_weight_each_vector_width)
{
    static const char *const ids[] = {"intel-6-4f", "intel-6-9e", "intel-6-97",
                                      "intel-6-55", "intel-6-6a", "intel-6-8f"};
    static const char *const presets[] = {"flops-dp", "flops-sp", "flops"};
    /* Indexed by umask bit. The even bits are double precision. */
    static const int lanes[] = {1, 1, 2, 4, 4, 8, 8, 16};
    struct event *event;

    for (int id = 0; id < COUNT_OF(ids); id++) {
        use_fake_cpu(ids[id]);
        for (int preset = 0; preset < COUNT_OF(presets); preset++) {
            OK(pmc__event_resolve(&event, presets[preset]));
            for (int bit = 0; bit < (id < 3 ? 6 : 8); bit++) {
                int64_t sum = 0;

                for (size_t i = 0; i < event->term_count; i++)
                    if (event->terms[i].descriptor.config >> (8 + bit) & 1)
                        sum += event->terms[i].weight;
                EXPECT(sum == (preset == 2 || preset == bit % 2 ? lanes[bit] : 0),
                       "%s: %s gives %" PRId64 " for bit %d", ids[id], presets[preset], sum, bit);
            }
            pmc__event_free(event);
        }
    }
}

static bool libpfm_has_number(pfm_pmu_t pmu, uint64_t number)
{
    pfm_pmu_info_t info = {.size = sizeof info};
    pfm_event_info_t event = {.size = sizeof event};

    pfm_get_pmu_info(pmu, &info);
    for (int i = info.first_event; i >= 0; i = pfm_get_event_next(i))
        if (pfm_get_event_info(i, PFM_OS_NONE, &event) == PFM_SUCCESS && event.code == number)
            return true;
    return false;
}

static int missing_count;

/* Compares the whole code where libpfm4 has the vendor's name, and otherwise checks that it has the
 * event number. Returns whether the term was compared. */
static bool expect_libpfm_agrees(const struct known_cpu *cpu, pfm_pmu_t pmu,
                                 const struct table_term *term)
{
    const uint64_t x86_modes = 0x530000;
    bool is_amd = strncmp(cpu->id, "amd", 3) == 0;
    bool is_intel = strncmp(cpu->id, "intel", 5) == 0;
    uint64_t codes[8];
    pfm_pmu_encode_arg_t encoding = {.codes = codes, .count = 8, .size = sizeof encoding};
    char name[128];

    /* libpfm4 4.13 differs from Intel's lists in the first two of these. It lacks the others on
     * some CPUs, for which later versions, LIKWID or the vendor's lists have them. */
    if (term->code == BY_NAME ||
        contains_word(
            "TOPDOWN.BACKEND_BOUND_SLOTS L2_RQSTS.L2_PF_MISS "
            "L2_TRANS.L1D_WB ic_fw32 "
            "ls_refills_from_sys.ls_mabresp_lcl_dram "
            "ls_refills_from_sys.ls_mabresp_rmt_dram PM_INST_FROM_L1 "
            "PM_INST_DISP PM_EXT_INT PM_BR_TKN_FIN PM_BR_COND_CMPL PM_PRED_BR_TKN_COND_DIR "
            "PM_PRED_BR_NTKN_COND_DIR L3D_CACHE L3D_CACHE_REFILL ",
            term->name))
        return false;
    snprintf(name, sizeof name, "%s::%s", cpu->libpfm, term->name);
    if (is_intel &&
        pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, &encoding) == PFM_SUCCESS) {
        EXPECT((codes[0] & ~x86_modes) == term->code, "%s: %s is %#" PRIx64 " in libpfm4", cpu->key,
               term->name, codes[0] & ~x86_modes);
        return true;
    }
    uint64_t number =
        is_amd || is_intel ? (term->code & 0xff) | (term->code >> 24 & 0xf00) : term->code;
    if (!libpfm_has_number(pmu, number)) {
        fprintf(stderr, "%s: libpfm4 has no event %#" PRIx64 " (%s)\n", cpu->key, number,
                term->name);
        missing_count++;
    }
    return true;
}

static pfm_pmu_t force_libpfm(const char *name)
{
    pfm_terminate();
    setenv("LIBPFM_FORCE_PMU", name, 1);
    pfm_initialize();
    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && info.is_present &&
            strcmp(info.name, name) == 0)
            return pmu;
    }
    return PFM_PMU_NONE;
}

/* libpfm4 contains only the tables of the architecture that it was built for, so each guest checks
 * different CPUs. */
TEST(codes_agree_with_libpfm4)
{
    enum { MIN_COMPARED_TERMS = 7 }; /* one for each preset of CORE */
    int cpu_count = 0;
    struct sum sum;

    for (const struct known_cpu *cpu = cpus; cpu < cpus + COUNT_OF(cpus); cpu++) {
        pfm_pmu_t pmu = cpu->libpfm ? force_libpfm(cpu->libpfm) : PFM_PMU_NONE;
        int compared_count = 0;

        if (pmu == PFM_PMU_NONE)
            continue;
        use_fake_cpu(cpu->id);
        for (size_t i = 0; pmc__get_preset_name(i); i++) {
            if (!pmc__sum_flatten(&sum, pmc__get_cpu(0).table, pmc__get_preset_name(i)->name))
                continue;
            for (size_t term = 0; term < sum.term_count; term++)
                compared_count += expect_libpfm_agrees(cpu, pmu, &sum.terms[term]);
        }
        EXPECT(compared_count >= MIN_COMPARED_TERMS, "%s: only %d terms were compared", cpu->key,
               compared_count);
        cpu_count++;
    }
    pfm_terminate();
    EXPECT(missing_count == 0, "%d missing events are listed above", missing_count);
#ifdef __x86_64__
    EXPECT(cpu_count >= 10, "libpfm4 4.13 has 10 of the x86 CPUs, but %d were compared", cpu_count);
#endif
    if (cpu_count == 0)
        skip("libpfm4 knows none of these CPUs");
}
