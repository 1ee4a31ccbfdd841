/* Stress tests, which must cause no kernel warning and no memory leak. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define ALL_PARAMETERS "cpu_wide=1 uncore=1 kernel_mode=1 energy=1"

enum { SLOT_COUNT = 64, THREAD_COUNT = 4, CACHE_LIMIT = 512, RELOAD_COUNT = 200 };

/* In objects of one slab cache. A leak of one object for each reload is twice this limit. */
enum { GROWTH_LIMIT = RELOAD_COUNT / 2 };

static int device;
static uint32_t types[8];
static int added_counter_count;

/* Usually below `usual_limit`, so that most requests pass the first validation. */
static uint32_t get_biased_random(unsigned *seed, uint32_t usual_limit)
{
    uint32_t value = (uint32_t)rand_r(seed);

    return rand_r(seed) % 16 ? value % usual_limit : value << (value % 3);
}

static struct pmcapi_event create_random_event(unsigned *seed)
{
    uint32_t type = get_biased_random(seed, COUNT_OF(types));
    struct pmcapi_event event = {type < COUNT_OF(types) ? types[type] : type,
                                 3 - get_biased_random(seed, 3) % 8, 0, 0};

    event.config = (uint64_t)get_biased_random(seed, 1) << 32;
    event.config |= get_biased_random(seed, 5);
    event.config1 = get_biased_random(seed, 1);
    return event;
}

static void add_random_counter(unsigned *seed)
{
    struct pmcapi_add request = {.event = create_random_event(seed)};

    request.tid = (int)get_biased_random(seed, 2) - 1;
    request.cpu = (int)get_biased_random(seed, 6) - 1;
    request.flags = rand_r(seed) % 2 ? 0 : get_biased_random(seed, 4);
    request.slot =
        get_biased_random(seed, 1) ? PMCAPI_SLOT_LIMIT : (unsigned)rand_r(seed) % SLOT_COUNT;
    if (ioctl(device, PMCAPI_ADD, &request) == 0)
        __atomic_fetch_add(&added_counter_count, 1, __ATOMIC_RELAXED);
}

static void probe_random_events(unsigned *seed)
{
    struct pmcapi_trial trial = {.count = get_biased_random(seed, 4)};

    trial.cpu = (int)get_biased_random(seed, 6) - 1;
    for (int i = 0; i < PMCAPI_TRIAL_LIMIT; i++)
        trial.events[i] = create_random_event(seed);
    ioctl(device, PMCAPI_TRIAL, &trial);
}

static void send_random_bytes(unsigned *seed)
{
    static const unsigned commands[] = {PMCAPI_INFO, PMCAPI_ADD, PMCAPI_TRIAL, PMCAPI_READ};
    struct pmcapi_sample buffer[SLOT_COUNT];
    void *arguments[] = {buffer, (char *)buffer + 1, nullptr, (void *)-8, (void *)"read-only"};
    unsigned command = commands[rand_r(seed) % COUNT_OF(commands)];

    for (size_t i = 0; i < sizeof buffer; i++)
        ((char *)buffer)[i] = (char)rand_r(seed);
    if (command == PMCAPI_READ)
        arguments[1] = nullptr;
    command ^= get_biased_random(seed, 1) << _IOC_SIZESHIFT;
    ioctl(device, command, arguments[rand_r(seed) % COUNT_OF(arguments)]);
}

static void exit_immediately(void)
{
}

static void send_random_requests(unsigned seed, int count)
{
    struct pmcapi_sample samples[SLOT_COUNT];

    for (int i = 0; i < count; i++) {
        int choice = rand_r(&seed) % 200;
        if (choice < 130)
            add_random_counter(&seed);
        else if (choice < 160)
            ioctl(device, PMCAPI_READ, samples);
        else if (choice < 180)
            send_random_bytes(&seed);
        else if (choice < 192)
            ioctl(device, PMCAPI_ENABLE, (unsigned long)(get_biased_random(&seed, 3) / 2));
        else if (choice < 197)
            probe_random_events(&seed);
        else if (choice < 199)
            ioctl(device, PMCAPI_KEEP, (unsigned long)get_biased_random(&seed, SLOT_COUNT));
        else
            run_child(exit_immediately);
    }
}

struct slab_usage {
    int count;
    char names[CACHE_LIMIT][64];
    long objects[CACHE_LIMIT];
};

/* Exact under slub_debug, which also prevents the merging of caches. */
static void read_slab_usage(struct slab_usage *usage)
{
    FILE *file = fopen("/proc/slabinfo", "r");
    char line[256];

    ck_assert(file);
    write_file("/proc/sys/vm/drop_caches", "2");
    usage->count = 0;
    while (fgets(line, sizeof line, file) && usage->count < CACHE_LIMIT) {
        int length = (int)strcspn(line, " ");
        snprintf(usage->names[usage->count], sizeof usage->names[0], "%.*s", length, line);
        usage->objects[usage->count++] = strtol(line + length, nullptr, 10);
    }
    fclose(file);
}

static struct slab_usage initial_usage;

static const char *find_grown_cache(void)
{
    static struct slab_usage usage;

    read_slab_usage(&usage);
    ck_assert_int_eq(usage.count, initial_usage.count);
    for (int i = 0; i < usage.count; i++)
        if (usage.objects[i] - initial_usage.objects[i] >= GROWTH_LIMIT)
            return usage.names[i];
    return nullptr;
}

static void install_and_record_slab_usage(void)
{
    install_module(ALL_PARAMETERS " max_counters=100");
    const uint32_t all[] = {PERF_TYPE_HARDWARE,
                            PERF_TYPE_SOFTWARE,
                            PERF_TYPE_SOFTWARE,
                            PERF_TYPE_HW_CACHE,
                            PERF_TYPE_RAW,
                            get_pmu_type("power"),
                            get_pmu_type("uncore_mock"),
                            get_pmu_type("forbidden")};
    memcpy(types, all, sizeof types);
    ck_assert_int_eq(read_number("/sys/kernel/slab/perf_event/red_zone"), 1);
    read_slab_usage(&initial_usage);
}

static void expect_no_leaks(void)
{
    const char *grown;

    EXPECT_SUCCESS(unload_module("pmcapi"));
    /* RCU frees in batches, up to some seconds later. */
    for (int attempt = 0; (grown = find_grown_cache()) && attempt < 20; attempt++)
        sleep(1);
    EXPECT(!grown, "the slab cache %s has grown", grown);
    expect_untainted_kernel();
}

static void *run_request_thread(void *seed)
{
    send_random_requests((unsigned)(uintptr_t)seed, 2500);
    return nullptr;
}

static void share_one_descriptor(void)
{
    pthread_t threads[THREAD_COUNT];

    switch_user(MEMBER_UID);
    device = open_device();
    send_random_requests(1, 5000);
    for (uintptr_t i = 0; i < THREAD_COUNT; i++)
        ck_assert_int_eq(pthread_create(&threads[i], nullptr, run_request_thread, (void *)(i + 2)),
                         0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], nullptr);
    ck_assert_int_gt(added_counter_count, 200);
}

TEST(random_requests_from_one_and_many_threads_leak_nothing)
{
    install_and_record_slab_usage();
    run_child(share_one_descriptor);
    expect_no_leaks();
}

static unsigned child_seed;
static int ready_pipe[2];

static void request_until_killed(void)
{
    switch_user(MEMBER_UID);
    EXPECT_SUCCESS(add_counter(device = open_device(), task_clock, 0, -1, PMCAPI_INHERIT, 0));
    EXPECT_SUCCESS(add_counter(device, task_clock, -1, 0, 0, 1));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    EXPECT_SUCCESS(write(ready_pipe[1], "", 1));
    send_random_requests(child_seed, INT32_MAX);
}

static pid_t start_request_process(void)
{
    char byte;

    child_seed++;
    pid_t child = start_child(request_until_killed);
    EXPECT_SUCCESS(read(ready_pipe[0], &byte, 1));
    return child;
}

static void kill_request_process(pid_t child)
{
    int status;

    EXPECT_SUCCESS(kill(child, SIGKILL));
    EXPECT_SUCCESS(waitpid(child, &status, 0));
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

/* A killed process may leave a child of its own, which briefly keeps the descriptor open. */
static void wait_for_last_close(void)
{
    while (read_number("/sys/module/pmcapi/refcnt") != 0)
        usleep(1000);
}

TEST(processes_killed_while_counting_leak_nothing)
{
    install_and_record_slab_usage();
    EXPECT_SUCCESS(pipe(ready_pipe));
    for (unsigned i = 0; i < 20; i++) {
        pid_t child = start_request_process();
        usleep(i * 500);
        kill_request_process(child);
    }
    wait_for_last_close();
    expect_no_leaks();
}

TEST_IF(cpu_hotplug_during_random_requests_leaks_nothing, have_four_cpus())
{
    install_and_record_slab_usage();
    EXPECT_SUCCESS(pipe(ready_pipe));
    pid_t child = start_request_process();
    for (int i = 0; i < 6; i++) {
        int cpu = open_cpu_online_file(1 + i % 3);
        write_string(cpu, "0");
        usleep(5000);
        write_string(cpu, "1");
    }
    kill_request_process(child);
    wait_for_last_close();
    expect_no_leaks();
}

TEST(the_module_cannot_be_unloaded_while_open)
{
    install_and_record_slab_usage();
    device = open_device();
    EXPECT_SUCCESS(add_counter(device, page_faults, 0, -1, 0, 0));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    EXPECT_ERRNO(unload_module("pmcapi"), EWOULDBLOCK);
    cause_page_faults(100);
    EXPECT_RANGE(read_counter(device).count, 100, 130);
    close(device);
    expect_no_leaks();
}

static void use_every_kind_of_counter(void)
{
    const struct pmcapi_event energy = {get_pmu_type("power"), PMCAPI_MODE_ALL, 2, 0};
    struct pmcapi_trial trial = {.count = 1, .cpu = -1, .events = {task_clock}};
    struct pmcapi_sample samples[3];

    device = open_device();
    EXPECT_SUCCESS(add_counter(device, task_clock, 0, -1, PMCAPI_INHERIT, 0));
    EXPECT_SUCCESS(add_counter(device, task_clock, -1, 0, 0, 1));
    EXPECT_SUCCESS(add_counter(device, energy, -1, 0, 0, 2));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_TRIAL, &trial));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_ENABLE, 1));
    EXPECT_SUCCESS(ioctl(device, PMCAPI_READ, samples));
}

TEST(repeated_loads_and_unloads_leak_nothing)
{
    install_and_record_slab_usage();
    offline_other_cpus(); /* emulating the others would take most of the time */
    for (int i = 0; i < RELOAD_COUNT; i++) {
        run_child(use_every_kind_of_counter);
        EXPECT_SUCCESS(unload_module("pmcapi"));
        EXPECT_SUCCESS(load_module("pmcapi", ALL_PARAMETERS));
    }
    expect_no_leaks();
}
