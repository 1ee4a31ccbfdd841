/* The core types of the intel, amd and hybrid guests. */
#ifndef PMC_TESTS_X86_CORES_H
#define PMC_TESTS_X86_CORES_H

struct core_type {
    enum { SKYLAKE_SERVER, GOLDEN_COVE, GRACEMONT, ZEN5 } microarchitecture;
    const char *guest;
    int cpu;
    const char *pmu;
    unsigned pipeline_width;
    bool has_avx512_events;
    const char *stall_event; /* any event that turns on the emulator's stall penalties */
};

int count_core_types(void);
bool is_hybrid_guest(void);

/* Pins the calling thread to a CPU of the guest's core type number `index`, and returns that type.
 */
const struct core_type *select_core_type(int index);

#endif
