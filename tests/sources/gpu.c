/* NVIDIA GPUs, against the stand-in library. */
#include "sources/common.h"
#include "sources/nvml_stand_in.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

TEST_FILE_IF(!is_in_guest());

constexpr uint64_t TIMEOUT_NS = 20'000'000'000;
constexpr uint64_t MILLIWATTS = STAND_IN_WATTS * UINT64_C(1000);

/* The component's dlopen() then finds it by its SONAME. */
static struct nvml_stand_in *load_stand_in(void)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/tests/sources/.libs/libnvidia-ml.so.1",
             getenv("PMC_BUILDDIR") ?: ".");
    void *library = dlopen(path, RTLD_NOW);
    EXPECT(library, "%s", dlerror());
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_DEVICE_ORDER");
    return dlsym(library, "nvml_stand_in");
}

#define WAIT_UNTIL(condition)                                                         \
    for (uint64_t deadline_ = pmc_wall_ns() + TIMEOUT_NS; !(condition); usleep(5000)) \
    EXPECT(pmc_wall_ns() < deadline_, "timeout: %s", #condition)

TEST(gpu_energy_is_exact_only_over_a_long_interval)
{
    struct nvml_stand_in *nvml = load_stand_in();

    nvml->energy_mj = UINT64_MAX / 1'000'000 - 1; /* its nanojoules wrap around */
    pmc_set *set = start_set("energy-gpu,gpu::energy:device=1,task-clock", nullptr);
    struct pmc_value value = read_detail(set, 0);
    if (value.time_enabled < 1'000'000'000) {
        uint64_t values[3];
        EXPECT(value.status != PMC_EXACT, "it is exact after %" PRIu64 " ns", value.time_enabled);
        if (pmc_set_read(set, values, 3) != 0)
            EXPECT_ERROR_CONTAINS("updates slowly");
    }
    __atomic_fetch_add(&nvml->energy_mj, 7, __ATOMIC_RELAXED);
    WAIT_UNTIL((value = read_detail(set, 0)).status == PMC_EXACT && value.value == 777'000'000);
    EXPECT_RANGE(value.time_enabled, 3e9, 1e12); /* summed over the three GPUs */
    EXPECT_EQUAL(read_detail(set, 1).raw, 70'000'000);

    const struct pmc_event_info *info = pmc_set_event(set, 0);
    ck_assert_str_eq(info->label, "energy-gpu (device-wide)");
    ck_assert_str_eq(info->component, "nvml");
    EXPECT_EQUAL(info->flags, PMC_EVENT_PER_DEVICE | PMC_EVENT_NO_SYSCALL);
    EXPECT_EQUAL(info->update_period_ns, 100'000'000);
}

TEST(reads_and_restarts_do_not_call_nvml)
{
    struct nvml_stand_in *nvml = load_stand_in();
    pmc_set *set = create_set("energy-gpu:device=0", nullptr);
    uint64_t start_ns = pmc_wall_ns();

    __atomic_store_n(&nvml->call_count, 0, __ATOMIC_RELAXED);
    for (int i = 0; i < 1000; i++) {
        OK(pmc_set_start(set));
        read_detail(set, 0);
        OK(pmc_set_stop(set, nullptr, 0));
    }
    uint64_t call_count = __atomic_load_n(&nvml->call_count, __ATOMIC_RELAXED);
    EXPECT_RANGE(call_count, 0, 2 + (double)(pmc_wall_ns() - start_ns) / 100e6);
}

TEST_LOOP(gpu_gauges_are_sums_or_maxima, 2)
{
    struct nvml_stand_in *nvml = load_stand_in();

    nvml->is_old = _i;
    nvml->used_bytes = UINT64_C(1) << 33;
    pmc_set *set = start_set("gpu::power,gpu::memory-used,gpu::temperature", "process");
    EXPECT_EQUAL(read_detail(set, 0).value, 111 * MILLIWATTS);
    EXPECT_EQUAL(read_detail(set, 1).value, UINT64_C(111) << 33);
    EXPECT_EQUAL(read_detail(set, 2).value, (STAND_IN_DEGREES + 2) * UINT64_C(1000));
    __atomic_store_n(&nvml->used_bytes, 1, __ATOMIC_RELAXED);
    WAIT_UNTIL(read_detail(set, 1).value == 111 && read_detail(set, 1).status == PMC_EXACT);
    __atomic_store_n(&nvml->is_lost, true, __ATOMIC_RELAXED);
    WAIT_UNTIL(read_detail(set, 0).status == PMC_NOT_COUNTED);
}

TEST(gpm_rates_are_integrated)
{
    constexpr double bytes_per_ns = 0x1p20 / 1e9;
    const double rates[] = {0.002,
                            0.005,
                            0.010,
                            2.1 * bytes_per_ns,
                            2.0 * bytes_per_ns,
                            6.0 * bytes_per_ns,
                            6.1 * bytes_per_ns};

    load_stand_in();
    EXPECT_CODE(try_add("gpu::nvlink-rx-bytes", nullptr), PMC_EUNAVAIL);
    setenv("CUDA_VISIBLE_DEVICES", "0", 1);
    pmc_set *set =
        start_set("gpu::sm-active,gpu::tensor-active,gpu::dram-active,gpu::pcie-rx-bytes,"
                  "gpu::pcie-tx-bytes,gpu::nvlink-rx-bytes,gpu::nvlink-tx-bytes",
                  nullptr);
    for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
        struct pmc_value value;
        WAIT_UNTIL((value = read_detail(set, i)).status != PMC_NOT_COUNTED);
        double tolerance = value.status == PMC_EXACT ? 0.35 : 0.001;
        EXPECT_RANGE((double)value.value / (double)value.time_enabled, rates[i] * (1 - tolerance),
                     rates[i] * (1 + tolerance));
    }
}

/* The power of the GPUs that `event` covers, in units of GPU 0's. */
static uint64_t get_power_ratio(const char *selection, const char *event)
{
    setenv("CUDA_VISIBLE_DEVICES", selection, 1);
    return read_detail(start_set(event, nullptr), 0).value / MILLIWATTS;
}

TEST(cuda_visible_devices_selects_and_numbers_the_gpus)
{
    static const char *const empty_selections[] = {"", "-1", "3", "GPU-abc", "MIG-x", "NoDevFiles"};

    load_stand_in();
    EXPECT_EQUAL(get_power_ratio("2,0", "gpu::power"), 101);
    EXPECT_EQUAL(get_power_ratio("2, 0", "gpu::power:device=1"), 1);
    EXPECT_CODE(try_add("gpu::power:device=2", nullptr), PMC_EUNAVAIL);
    EXPECT_CODE(try_add("gpu::power:device=x", nullptr), PMC_EINVAL);
    EXPECT_CODE(try_add("gpu::powr", nullptr), PMC_ENAME);
    EXPECT_EQUAL(get_power_ratio("1,1,7,2", "gpu::power"), 10);
    EXPECT_EQUAL(get_power_ratio("GPU-abc2,GPU-abc1-0000", "gpu::power"), 110);
    EXPECT_EQUAL(get_power_ratio("MIG-def", "gpu::power"), 10);
    for (size_t i = 0; i < ARRAY_SIZE(empty_selections); i++) {
        setenv("CUDA_VISIBLE_DEVICES", empty_selections[i], 1);
        EXPECT_CODE(try_add("energy-gpu", nullptr), PMC_EUNAVAIL);
        EXPECT_ERROR_CONTAINS("CUDA_VISIBLE_DEVICES");
    }
}

TEST(the_numbers_of_different_models_are_not_guessed)
{
    load_stand_in()->has_mixed_models = true;
    OK(try_add("energy-gpu", nullptr));
    EXPECT_CODE(try_add("energy-gpu:device=0", nullptr), PMC_EUNAVAIL);
    EXPECT_EQUAL(get_power_ratio("GPU-abc1", "gpu::power:device=0"), 10);
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
    EXPECT_CODE(try_add("energy-gpu", nullptr), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("CUDA_DEVICE_ORDER=PCI_BUS_ID");
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    EXPECT_EQUAL(get_power_ratio("1", "gpu::power"), 10);
}

TEST(nvml_is_used_only_on_request_and_its_failures_are_explained)
{
    struct nvml_stand_in *nvml = load_stand_in();
    struct pmc_machine *machine;

    OK(try_add("task-clock,rss-bytes", nullptr));
    ck_assert(is_enumerated("energy-gpu", PMC_EVENTS_PORTABLE));
    OK(pmc_machine_describe(&machine));
    pmc_machine_destroy(machine);
    EXPECT_EQUAL(nvml->call_count, 0);

    nvml->init_result = 9;
    EXPECT_CODE(try_add("energy-gpu", nullptr), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("Driver Not Loaded");
    nvml->init_result = 0;
    nvml->is_old = true;
    EXPECT_CODE(try_add("gpu::sm-active", nullptr), PMC_EUNAVAIL);
    EXPECT_ERROR_CONTAINS("Hopper");
}

/* ThreadSanitizer does not support new threads in the child of a process that has several. */
TEST_IF(a_forked_child_polls_its_own_sensors, !SANITIZER_ENABLED)
{
    struct nvml_stand_in *nvml = load_stand_in();
    pmc_set *inherited = start_set("gpu::memory-used", nullptr);
    pid_t child = fork();

    if (child == 0) {
        pmc_set *set = start_set("gpu::memory-used", nullptr);
        pmc_set_destroy(inherited);
        __atomic_store_n(&nvml->used_bytes, 2, __ATOMIC_RELAXED);
        WAIT_UNTIL(read_detail(set, 0).value == 222);
        _exit(0);
    }
    wait_for_child(child);
    EXPECT_EQUAL(read_detail(inherited, 0).value, 0);
}
