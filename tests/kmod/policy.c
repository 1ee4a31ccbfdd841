/* Which events the device allows, with each module parameter disabled and enabled. */
#include "fixture.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

static unsigned get_missing_grants(int device, struct pmcapi_event event, int tid)
{
    struct pmcapi_add request = {.event = event, .tid = tid, .cpu = tid == -1 ? 0 : -1};

    return ioctl(device, PMCAPI_ADD, &request) < 0 && errno == EACCES ? request.missing : 0;
}

static struct pmcapi_event create_pmu_event(const char *pmu, unsigned config)
{
    return (struct pmcapi_event){get_pmu_type(pmu), PMCAPI_MODE_ALL, config, 0};
}

TEST_LOOP(each_parameter_grants_its_own_kind_and_no_other, 5)
{
    static const char *const parameters[] = {"cpu_wide=1", "uncore=1", "kernel_mode=1", "energy=1",
                                             ""};
    struct pmcapi_event kernel_instructions = instructions;
    unsigned not_granted = ALL_GRANTS & ~(1U << _i);

    install_module(parameters[_i]);
    struct pmcapi_event uncore = create_pmu_event("uncore_mock", 1),
                        energy = create_pmu_event("power", 2);
    kernel_instructions.modes = PMCAPI_MODE_KERNEL;
    switch_user(MEMBER_UID);
    int device = open_device();
    ck_assert_uint_eq(get_missing_grants(device, page_faults, 0), 0);
    ck_assert_uint_eq(get_missing_grants(device, page_faults, -1),
                      not_granted & PMCAPI_GRANT_CPU_WIDE);
    ck_assert_uint_eq(get_missing_grants(device, uncore, -1), not_granted & PMCAPI_GRANT_UNCORE);
    ck_assert_uint_eq(get_missing_grants(device, kernel_instructions, 0),
                      not_granted & PMCAPI_GRANT_KERNEL_MODE);
    ck_assert_uint_eq(get_missing_grants(device, energy, -1), not_granted & PMCAPI_GRANT_ENERGY);
    ck_assert_uint_eq(get_missing_grants(device, kernel_instructions, -1),
                      not_granted & (PMCAPI_GRANT_CPU_WIDE | PMCAPI_GRANT_KERNEL_MODE));

    struct pmcapi_trial trial = {.count = 1, .events = {uncore}};
    EXPECT_ERRNO(ioctl(device, PMCAPI_TRIAL, &trial),
                 not_granted & PMCAPI_GRANT_UNCORE ? EACCES : 0);
}

TEST(no_parameter_grants_other_pmus_events_or_bits)
{
    install_module("cpu_wide=1 uncore=1 kernel_mode=1 energy=1");
    const uint64_t forbidden_type = get_pmu_type("forbidden");
    const struct pmcapi_event events[] = {
        create_pmu_event("forbidden", 1),
        create_pmu_event("kprobe", 0),
        create_pmu_event("uprobe", 0),
        {PERF_TYPE_TRACEPOINT, PMCAPI_MODE_ALL, 1, 0},
        {PERF_TYPE_BREAKPOINT, PMCAPI_MODE_USER, 0, 0x1000},
        {PERF_TYPE_SOFTWARE, PMCAPI_MODE_ALL, PERF_COUNT_SW_BPF_OUTPUT, 0},
        {PERF_TYPE_HARDWARE, PMCAPI_MODE_ALL, forbidden_type << 32, 0},
        {PERF_TYPE_HARDWARE, PMCAPI_MODE_USER, PERF_COUNT_HW_MAX, 0},
        {PERF_TYPE_RAW, PMCAPI_MODE_USER, 0x3c | 1 << 21, 0}, /* Intel's AnyThread */
        {PERF_TYPE_RAW, PMCAPI_MODE_USER, 0x8 | 1ULL << 63, 0},
        {get_pmu_type("uncore_mock"), PMCAPI_MODE_ALL, 1, 1},
        {9999, PMCAPI_MODE_ALL, 0, 0},
#ifdef __aarch64__
        {PERF_TYPE_RAW, PMCAPI_MODE_USER, 0x8, 2}, /* reads from user mode */
#endif
    };
    int device = open_device();

    for (int i = 0; i < COUNT_OF(events); i++) {
        struct pmcapi_trial trial = {.count = 1, .events = {events[i]}};
        EXPECT(get_missing_grants(device, events[i], -1) == PMCAPI_GRANT_NEVER, "event %d", i);
        EXPECT_ERRNO(ioctl(device, PMCAPI_TRIAL, &trial), EACCES);
    }
    ck_assert_int_eq(read_number("/sys/module/mock_pmus/parameters/forbidden_pmu_used"), 0);
    ck_assert(mmap(nullptr, 4096, PROT_READ, MAP_SHARED, device, 0) == MAP_FAILED);
}

/* Returns the type of the PMU `name`, and registers a mock under that name if the guest lacks it.
 */
static uint32_t get_real_or_mock_pmu_type(const char *name)
{
    char string[128];

    snprintf(string, sizeof string, "/sys/bus/event_source/devices/%s", name);
    if (access(string, F_OK) != 0) {
        snprintf(string, sizeof string, "extra_pmu=%s", name);
        EXPECT_SUCCESS(load_module("mock_pmus", string));
    }
    return get_pmu_type(name);
}

TEST_LOOP(every_core_pmu_of_a_hybrid_cpu_is_allowed, 3)
{
    static const char *const names[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};

    install_module("");
    uint64_t type = get_real_or_mock_pmu_type(names[_i]);
    struct pmcapi_event raw = {(uint32_t)type, PMCAPI_MODE_USER, 0xc0, 0};
    struct pmcapi_event generic = {PERF_TYPE_HARDWARE, PMCAPI_MODE_USER, type << 32, 0};
    ck_assert_uint_eq(get_missing_grants(open_device(), raw, -1), PMCAPI_GRANT_CPU_WIDE);
    ck_assert_uint_eq(get_missing_grants(open_device(), generic, -1), PMCAPI_GRANT_CPU_WIDE);
}

static bool is_amd_family_19h_or_later(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;

    __cpuid(1, eax, ebx, ecx, edx);
    return (eax >> 8 & 0xf) + (eax >> 20 & 0xff) >= 0x19;
#else
    return false;
#endif
}

TEST_LOOP(uncore_filters_that_select_a_core_or_thread_are_rejected, 3)
{
    const uint64_t all_cores = 1ULL << 47 | 1ULL << 46 | 3ULL << 56, all_threads = 0xffULL << 56;
    const bool has_core_id = is_amd_family_19h_or_later();
    const struct {
        const char *name;
        uint64_t allowed_bits, rejected_bits[4];
    } pmus[] = {
        {"amd_l3",
         has_core_id ? all_cores : all_threads,
         {1ULL << 42, 1ULL << 56, 3ULL << 56, has_core_id ? all_threads : all_cores}},
        {"uncore_cha_0", 0xc817feULL << 32, {1 << 16, 1 << 19}},
        {"arm_cmn_0", 1 << 16, {1U << 31}},
    };

    install_module("");
    struct pmcapi_event event = {get_real_or_mock_pmu_type(pmus[_i].name), PMCAPI_MODE_ALL, 1, 0};
    int device = open_device();
    ck_assert_uint_eq(get_missing_grants(device, event, -1), PMCAPI_GRANT_UNCORE);
    event.config = 1 | pmus[_i].allowed_bits;
    ck_assert_uint_eq(get_missing_grants(device, event, -1), PMCAPI_GRANT_UNCORE);
    for (int i = 0; i < 4 && pmus[_i].rejected_bits[i]; i++) {
        event.config = 1 | pmus[_i].rejected_bits[i];
        EXPECT(get_missing_grants(device, event, -1) == PMCAPI_GRANT_NEVER,
               "config %#llx is allowed", event.config);
    }
}

TEST(disabling_a_parameter_fails_reads_and_no_privilege_leaks)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .size = sizeof attr};
    struct pmcapi_sample sample;

    install_module("cpu_wide=1");
    int parameter = open_parameter("cpu_wide");
    switch_user(MEMBER_UID);
    int device = open_device();
    EXPECT_SUCCESS(add_counter(device, task_clock, -1, 0, 0, 0));
    EXPECT_ERRNO(syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0), EACCES);
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    ck_assert_uint_gt(read_counter(device).count, 0);
    write_string(parameter, "0");
    EXPECT_ERRNO(ioctl(device, PMCAPI_READ, &sample), EACCES);
}

/* Each iteration opens a new descriptor, which must not yield additional readings. */
TEST(energy_is_coarse_and_changes_ten_times_a_second_for_all_descriptors)
{
    const uint64_t step = 1 << 26, interval_ns = 100000000;
    struct pmcapi_sample last = {};
    unsigned changes = 0;

    install_module("energy=1");
    struct pmcapi_event energy = create_pmu_event("power", 2);
    switch_user(MEMBER_UID);
    int long_lived_device = open_device();
    EXPECT_SUCCESS(add_counter(long_lived_device, energy, -1, 0, 0, 0));
    EXPECT_SUCCESS(ioctl(long_lived_device, PMCAPI_ENABLE, 1));
    while (changes < 4) {
        int short_lived_device = open_device();
        EXPECT_SUCCESS(add_counter(short_lived_device, energy, -1, 0, 0, 0));
        EXPECT_SUCCESS(ioctl(short_lived_device, PMCAPI_ENABLE, 1));
        usleep(5000);
        struct pmcapi_sample short_sample = read_counter(short_lived_device),
                             now = read_counter(long_lived_device);
        close(short_lived_device);
        ck_assert(short_sample.count == 0 || short_sample.running > interval_ns * 99 / 100);
        ck_assert_uint_eq(now.count % step, 0);
        if (now.count != last.count) {
            ck_assert_uint_gt(now.running - last.running, interval_ns * 99 / 100);
            last = now;
            changes++;
        }
    }
    EXPECT_RANGE((double)last.count / (double)last.running, 190, 210);
}

TEST(malformed_requests_are_rejected_and_leave_the_set_usable)
{
    const struct pmcapi_add valid = {.event = page_faults, .cpu = -1};
    struct pmcapi_add invalid[] = {valid, valid, valid, valid, valid,
                                   valid, valid, valid, valid, valid};
    struct pmcapi_trial trial = {.count = PMCAPI_TRIAL_LIMIT + 1};

    invalid[0].event.modes = 0;
    invalid[1].event.modes = 7;
    invalid[2].tid = -2;
    invalid[3].tid = -1; /* CPU-wide, but cpu is -1 */
    invalid[4].cpu = -2;
    invalid[5].cpu = INT32_MAX;
    invalid[6].flags = 5;
    invalid[7].flags = PMCAPI_FROM_EXEC;
    invalid[8].slot = PMCAPI_SLOT_LIMIT;
    invalid[9].reserved = 1;
    install_module("cpu_wide=1");
    switch_user(MEMBER_UID);
    int device = open_device();
    for (int i = 0; i < COUNT_OF(invalid); i++)
        EXPECT(ioctl(device, PMCAPI_ADD, &invalid[i]) < 0 && errno == EINVAL, "request %d", i);
    EXPECT_ERRNO(ioctl(device, PMCAPI_TRIAL, &trial), EINVAL);
    EXPECT_ERRNO(ioctl(device, PMCAPI_ENABLE, 2), EINVAL);
    EXPECT_ERRNO(ioctl(device, PMCAPI_ADD, nullptr), EFAULT);
    EXPECT_ERRNO(ioctl(device, PMCAPI_ADD + (8 << _IOC_SIZESHIFT), &invalid[0]), ENOTTY);

    EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, 0, 0));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    EXPECT_ERRNO(add_counter(device, page_faults, 0, -1, 0, 1), EBUSY);
    EXPECT_ERRNO(ioctl(device, PMCAPI_READ, nullptr), EFAULT);
    EXPECT_ERRNO(ioctl(device, _IO(PMCAPI_IOCTL_TYPE, 0xA4), invalid), ENOTTY); /* interface 1 */
    cause_page_faults(100);
    EXPECT_RANGE(read_counter(device).count, 100, 120);
}

/* A set of this size is read through a heap buffer, which slub_debug fills with a poison value. The
 * same code fills the stack buffer of a small set. */
TEST_LOOP(a_read_initialises_every_field_of_every_sample, 2)
{
    enum { SLOT_COUNT = 40 };
    struct pmcapi_sample samples[SLOT_COUNT];

    install_module("cpu_wide=1 energy=1");
    struct pmcapi_event energy = create_pmu_event("power", 2);
    switch_user(MEMBER_UID);
    int device = open_device();
    for (unsigned slot = 0; slot < SLOT_COUNT; slot += 4) {
        EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, 0, slot));
        EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, PMCAPI_INHERIT, slot + 1));
        EXPECT_SUCCESS(add_counter(device, page_faults, -1, 0, 0, slot + 2));
        EXPECT_SUCCESS(add_counter(device, energy, -1, 0, 0, slot + 3));
    }
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, _i));
    memset(samples, 0xff, sizeof samples);
    EXPECT_SUCCESS(ioctl(device, PMCAPI_READ, samples));
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct pmcapi_sample *sample = &samples[slot];
        EXPECT(sample->flags == 0, "slot %d has the flags %#llx", slot, sample->flags);
        ck_assert_uint_le(sample->count | sample->enabled | sample->running, _i ? 1ULL << 48 : 0);
    }
}

#ifdef __x86_64__
/* Bits 32-35 extend the event on AMD, and include in_tx and in_tx_cp on Intel. Bits 40-47 extend
 * the unit mask on Intel, and include the guest-only and host-only filters on AMD. */
TEST(the_high_bits_of_a_raw_code_depend_on_the_vendor)
{
    install_module("");
    int device = open_device();
    for (int bit = 32; bit < 64; bit++) {
        struct pmcapi_event event = {PERF_TYPE_RAW, PMCAPI_MODE_USER, 0xc4 | 1ULL << bit, 0};
        bool is_allowed =
            __builtin_cpu_is("intel") ? bit == 36 || (bit >= 40 && bit < 48) : bit < 36;
        unsigned missing = get_missing_grants(device, event, -1);
        EXPECT(missing == (is_allowed ? PMCAPI_GRANT_CPU_WIDE : PMCAPI_GRANT_NEVER),
               "bit %d: the missing grants are %#x", bit, missing);
    }
}

/* Like the x86 driver on a CPU without those bits, the mock does not copy them to hw.config. */
TEST(a_raw_code_whose_high_bits_the_driver_drops_is_rejected)
{
    install_module("cpu_wide=1 kernel_mode=1");
    EXPECT_SUCCESS(load_module("mock_pmus", "extra_pmu=armv8_mock"));
    struct pmcapi_event event = create_pmu_event("armv8_mock", 1);
    int device = open_device();
    EXPECT_SUCCESS(add_counter(device, event, -1, 0, 0, 0));
    event.config |= 1ULL << (__builtin_cpu_is("intel") ? 40 : 32);
    EXPECT_ERRNO(add_counter(device, event, -1, 0, 0, 1), EOPNOTSUPP);
}

/* int 0x80 enters the 32-bit system call table, in which ioctl is number 54. */
static int call_ioctl_32(int device, unsigned command, uintptr_t argument)
{
    int result = 54;

    __asm__ volatile("int $0x80"
                     : "+a"(result)
                     : "b"(device), "c"(command), "d"(argument)
                     : "memory", "r8", "r9", "r10", "r11");
    return result;
}

TEST(a_32_bit_caller_gets_the_same_interface)
{
    install_module("");
    switch_user(MEMBER_UID);
    int device = open_device();
    struct {
        struct pmcapi_add request;
        struct pmcapi_sample sample;
    } *low_memory = mmap(nullptr, sizeof *low_memory, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

    low_memory->request = (struct pmcapi_add){.event = page_faults, .cpu = -1};
    ck_assert_int_eq(call_ioctl_32(device, PMCAPI_ADD, (uintptr_t)&low_memory->request), 0);
    ck_assert_int_eq(call_ioctl_32(device, PMCAPI_ENABLE, 1), 0);
    cause_page_faults(100);
    ck_assert_int_eq(call_ioctl_32(device, PMCAPI_READ, (uintptr_t)&low_memory->sample), 0);
    EXPECT_RANGE(low_memory->sample.count, 100, 120);
}
#endif
