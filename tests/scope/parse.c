/* Parses scope specifications on fake machines. uneven.xml has two different packages, cores with
 * one or two CPUs, gaps in the CPU numbers, a node of special memory, and a cpuset of two CPUs. */
#include "common.h"

#include "perf_common/classes.h"
#include "scope/scope.h"

#include <hwloc/bitmap.h>

#define BIG_MACHINE "pack:4 [numa] l3:8 core:8 pu:2"

static const struct counter_descriptor clock_event = {.class = PERF_SOFTWARE};

static hwloc_bitmap_t get_target_cpus(const char *text, const struct counter_descriptor *descriptor)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct scope scope;
    struct target *targets;
    size_t count;

    OK(pmc__scope_parse(&scope, text, false));
    OK(pmc__scope_list_targets(&scope, descriptor->class->domain, descriptor->cpus, &targets,
                               &count));
    for (size_t i = 0; i < count; i++) {
        EXPECT(targets[i].tid == -1, "%s has a thread", text);
        hwloc_bitmap_set(cpus, (unsigned)targets[i].cpu);
    }
    EXPECT((size_t)hwloc_bitmap_weight(cpus) == count, "%s has a CPU twice", text);
    free(targets);
    pmc__scope_free(&scope);
    return cpus;
}

static void expect_cpus(const char *text, const struct counter_descriptor *descriptor,
                        const char *expected)
{
    hwloc_bitmap_t cpus = get_target_cpus(text, descriptor);
    char list[128];

    hwloc_bitmap_list_snprintf(list, sizeof list, cpus);
    EXPECT(strcmp(list, expected) == 0, "%s is %s, not %s", text, list, expected);
    hwloc_bitmap_free(cpus);
}

TEST(scopes_of_an_uneven_machine)
{
    static const char *const cases[][2] = {
        {"system", "0-2,4,9,16-17"},
        {"cpu:9", "9"},
        {"cpu:2-9", "2,4,9"},
        {"cpu:17,0,0-1", "0-1,17"},
        {"core:0", "0,16"},
        {"core:1-2", "2,4"},
        {"core:4", "9"},
        {"l3:1", "2,4"},
        {"numa:1", "0,2,4,16"},
        {"numa:2", "1,9,17"},
        {"socket:1", "1,9,17"},
        {"package:0", "0,2,4,16"},
        {"socket:1,core:3,cpu:4,9", "1,4,9,17"},
        {" Core : 0 , 3 - 4,\r\n", "0-1,9,16-17"},
        {"SYSTEM\n", "0-2,4,9,16-17"},
    };

    create_fake_machine(nullptr);
    for (int i = 0; i < COUNT_OF(cases); i++)
        expect_cpus(cases[i][0], &clock_event, cases[i][1]);
}

TEST(an_invalid_scope_is_rejected_with_a_message)
{
    static const struct {
        const char *text;
        int code;
        const char *message;
    } cases[] = {
        {"", PMC_EINVAL, "is not one of"},
        {"sockets:0", PMC_EINVAL, "\"sockets\" is not one of"},
        {"3", PMC_EINVAL, "is not one of"},
        {"core", PMC_EINVAL, "needs a number"},
        {"core:", PMC_EINVAL, "number is missing"},
        {"cpu:-1", PMC_EINVAL, "expected a number"},
        {"cpu:0x1", PMC_EINVAL, "expected a comma"},
        {"cpu:0 1", PMC_EINVAL, "expected a comma"},
        {"cpu:0+", PMC_EINVAL, "expected a comma"},
        {"cpu:2-1", PMC_EINVAL, "backwards"},
        {"cpu:99999999999999999999", PMC_EINVAL, "too large"},
        {"system:0", PMC_EINVAL, "takes no number"},
        {"process,cpu:0", PMC_EINVAL, "cannot be combined"},
        {"cpu:3", PMC_ETARGET, "cpu:3 is offline"},
        {"cpu:0-2147483647", PMC_ETARGET, "this machine has 0-17"},
        {"core:5", PMC_ETARGET, "the last is core:4"},
        {"socket:0-3", PMC_ETARGET, "the last is socket:1"},
        {"pid:0", PMC_ETARGET, "no process or thread 0"},
        {"tid:2147483647", PMC_ETARGET, "no process or thread"},
    };
    pmc_set *set;

    create_fake_machine(nullptr);
    write_fake_file("/sys/devices/system/cpu/present", "0-17");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        EXPECT(try_create_set(&set, cases[i].text, 0) == cases[i].code, "\"%s\": %s", cases[i].text,
               pmc_last_error());
        EXPECT_ERROR_CONTAINS(cases[i].message);
    }
}

TEST(random_lists_on_512_cpus_give_their_union)
{
    static const struct {
        const char *keyword;
        int size;
    } levels[] = {{"cpu", 1}, {"core", 2}, {"l3", 16}, {"numa", 128}, {"socket", 128}};
    hwloc_bitmap_t expected = hwloc_bitmap_alloc();
    unsigned seed = 1;

    create_fake_machine(BIG_MACHINE);
    for (int round = 0; round < 50; round++) {
        char text[256] = "";

        hwloc_bitmap_zero(expected);
        for (int items = 1 + rand_r(&seed) % 5; items > 0; items--) {
            int level = rand_r(&seed) % COUNT_OF(levels);
            int size = levels[level].size;
            int first = rand_r(&seed) % (512 / size);
            int last = first + rand_r(&seed) % (512 / size - first) / 4;
            size_t used = strlen(text);

            snprintf(text + used, sizeof text - used, "%s:%d-%d,", levels[level].keyword, first,
                     last);
            hwloc_bitmap_set_range(expected, (unsigned)(first * size), (last + 1) * size - 1);
        }
        hwloc_bitmap_t cpus = get_target_cpus(text, &clock_event);
        EXPECT(hwloc_bitmap_isequal(cpus, expected), "%s has other CPUs", text);
        hwloc_bitmap_free(cpus);
    }
    hwloc_bitmap_free(expected);
}

TEST(package_events_open_once_in_each_package_that_a_scope_touches)
{
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    const struct counter_descriptor uncore = {.class = PERF_PACKAGE, .cpus = mask};
    const struct counter_descriptor powercap = {
        .class = &(struct counter_class){.domain = DOMAIN_PACKAGE}};

    create_fake_machine(BIG_MACHINE);
    hwloc_bitmap_list_sscanf(mask, "5,133,261,389");
    expect_cpus("system", &uncore, "5,133,261,389");
    expect_cpus("cpu:130,131,500", &uncore, "133,389");
    expect_cpus("core:0-64", &powercap, "0,128");

    skip_unless_first_cpus(1);
    expect_cpus("thread", &uncore, "5");
    expect_cpus("process", &powercap, "0");
    hwloc_bitmap_free(mask);
}

TEST(a_pmu_with_several_units_in_a_package_is_narrowed_to_a_cpu_scope)
{
    hwloc_bitmap_t mask = hwloc_bitmap_alloc();
    const struct counter_descriptor uncore = {.class = PERF_PACKAGE, .cpus = mask};

    create_fake_machine("pack:2 l3:2 core:2 pu:2");
    hwloc_bitmap_list_sscanf(mask, "0,5,8,12"); /* one unit in each L3 */
    expect_cpus("l3:1", &uncore, "5");
    expect_cpus("cpu:7,15", &uncore, "5,12");
    expect_cpus("socket:1", &uncore, "8,12");

    hwloc_bitmap_list_sscanf(mask, "0,2,4,6,8,10,12,14"); /* in each core */
    expect_cpus("core:1", &uncore, "2");
    expect_cpus("l3:1", &uncore, "4,6");

    hwloc_bitmap_list_sscanf(mask, "0,2,8,10"); /* in no level that is known */
    expect_cpus("l3:1", &uncore, "0,2");
    hwloc_bitmap_free(mask);
}

TEST(a_core_type_gets_only_its_own_cpus)
{
    hwloc_bitmap_t small = hwloc_bitmap_alloc();
    const struct counter_descriptor event = {
        .class = PERF_CORE, .cpus = small, .core_type = "cpu_atom"};

    create_fake_machine(nullptr);
    hwloc_bitmap_list_sscanf(small, "2-4,9");
    expect_cpus("system", &event, "2,4,9");
    expect_cpus("socket:1", &event, "9");
    expect_cpus("core:0", &event, "");
    hwloc_bitmap_free(small);
}
