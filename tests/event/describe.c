/* pmc_event_describe, pmc_event_enumerate and pmc_machine_describe. */
#include "event/helpers.h"
#include "topology/cpuinfo.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static int check_entry(const struct pmc_event_entry *entry, void *available_count)
{
    struct pmc_event_info *info;
    pmc_set *set;

    OK(pmc_event_describe(&info, entry->name, nullptr));
    EXPECT_TEXT(info->canonical, entry->name);
    EXPECT_TEXT(info->unit, entry->unit);
    EXPECT(*entry->description, "%s has no description", entry->name);
    OK(pmc_set_create(&set, nullptr));
    bool added = pmc_set_add(set, entry->name) == 0;
    EXPECT(added == !info->reason && added == (*info->component != '\0'), "%s: %s", entry->name,
           pmc_last_error());
    *(int *)available_count += added;
    pmc_set_destroy(set);
    pmc_event_info_destroy(info);
    return 0;
}

TEST(an_event_is_available_exactly_if_a_set_accepts_it)
{
    int descriptors = count_open_descriptors();
    int available_count = 0;

    OK(pmc_event_enumerate(PMC_EVENTS_PORTABLE, check_entry, &available_count));
    ck_assert_int_ge(available_count, 3);
    ck_assert_int_eq(count_open_descriptors(), descriptors);
}

TEST(entries_have_their_aliases)
{
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_PORTABLE, "cycles"),
                "count|cpu-cycles,PAPI_TOT_CYC");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_PORTABLE, "flops-dp"), "count|PAPI_DP_OPS");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_PORTABLE, "task-clock"), "ns|");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "task-clock"), "");
}

static int stop_at_third(const struct pmc_event_entry *, void *call_count)
{
    return ++*(int *)call_count == 3 ? 77 : 0;
}

TEST(a_visitor_can_end_the_listing)
{
    int call_count = 0;

    EXPECT_CODE(
        pmc_event_enumerate(PMC_EVENTS_PORTABLE | PMC_EVENTS_NATIVE, stop_at_third, &call_count),
        77);
    ck_assert_int_eq(call_count, 3);
}

TEST(invalid_arguments_are_errors)
{
    struct pmc_set_opts opts = {.size = sizeof opts, .component = "nonesuch"};
    struct pmc_event_info *info;

    EXPECT_CODE(pmc_event_describe(nullptr, "cycles", nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_event_describe(&info, nullptr, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_event_describe(&info, "cycles,cs", nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_event_describe(&info, "cycels", nullptr), PMC_ENAME);
    EXPECT_CODE(pmc_event_describe(&info, "cycles", &opts), PMC_ENAME);
    ck_assert_ptr_null(info);
    EXPECT_CODE(pmc_event_enumerate(PMC_EVENTS_PORTABLE, nullptr, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_event_enumerate(1U << 9, stop_at_third, nullptr), PMC_EINVAL);
    EXPECT_CODE(pmc_machine_describe(nullptr), PMC_EINVAL);
    pmc_event_info_destroy(nullptr);
    pmc_machine_destroy(nullptr);
}

TEST(descriptor_exhaustion_is_an_error)
{
    struct pmc_event_info *info;
    struct pmc_machine *machine;
    struct rlimit limit;

    skip_unless_perf();
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    int event_result = pmc_event_describe(&info, "minor-faults", nullptr);
    int machine_result = pmc_machine_describe(&machine);
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_int_eq(event_result, PMC_EFILES);
    ck_assert_int_eq(machine_result, PMC_EFILES);
}

TEST(the_machine_description_matches_the_kernel)
{
    struct pmc_machine *machine;

    OK(pmc_machine_describe(&machine));
    EXPECT_TEXT(pmc_last_error(), "");
    ck_assert(*machine->cpu_name);
    ck_assert(have_pmu() == !machine->hardware_problem);
    ck_assert(have_pmu() == (machine->counters > 0));
    ck_assert(have_kernel_mode() == !machine->kernel_mode_problem);
    ck_assert(have_cpu_scope() == !machine->cpu_scope_problem);
    if (is_in_guest() && have_pmu() && strncmp(machine->pmus, "armv", 4) == 0)
        ck_assert_uint_eq(machine->counters, 7);
    ck_assert_uint_ge(machine->component_count, 4);
    EXPECT_TEXT(machine->components[1].name, "perf_event");
    ck_assert(machine->components[1].works == have_perf());
    pmc_machine_destroy(machine);
}

TEST(the_os_component_works_under_seccomp)
{
    struct pmc_event_info *info;
    struct pmc_machine *machine;

    block_syscall(SYS_perf_event_open, EPERM);
    OK(pmc_machine_describe(&machine));
    ck_assert(!machine->components[1].works && strstr(machine->components[1].state, "seccomp"));
    ck_assert(machine->components[3].works);
    pmc_machine_destroy(machine);

    OK(pmc_event_describe(&info, " Page-Faults ", nullptr));
    EXPECT_TEXT(info->name, "Page-Faults");
    EXPECT_TEXT(info->component, "os");
    pmc_event_info_destroy(info);
}

TEST_IF(the_fix_for_slow_reads_is_named, is_guest_root())
{
    struct pmc_machine *machine;

    if (strncmp(pmc__get_core_type(0)->name, "armv8", 5) != 0)
        skip("needs the arm64 guest");
    for (int allowed = 0; allowed <= 1; allowed++) {
        set_sysctl("perf_user_access", allowed);
        OK(pmc_machine_describe(&machine));
        ck_assert(allowed ? !machine->user_read_problem
                          : !!strstr(machine->user_read_problem, "perf_user_access=1"));
        pmc_machine_destroy(machine);
    }
}

TEST_LOOP(each_architecture_names_its_cpu, 4)
{
    static const char *const rows[][2] = {
        {"processor\t: 0\ncpu family\t: 6\nmodel\t\t: 143\nmodel name\t: Xeon 8480  \n",
         "Xeon 8480"},
        {"processor\t: 0\nCPU implementer\t: 0x46\nCPU part\t: 0x001\n", "Fujitsu part 0x001"},
        {"processor\t: 0\ncpu\t\t: POWER9 (raw)\nmodel\t\t: 8335-GTH\n", "POWER9 (raw)"},
        {"system type\t\t: Malta\ncpu model\t\t: MIPS 74Kc V4.12\n", "MIPS 74Kc V4.12"},
    };
    struct cpuinfo cpu;

    use_fake_cpu("unknown");
    write_fake_file("proc/cpuinfo", rows[_i][0]);
    pmc__cpuinfo_read(&cpu);
    EXPECT_TEXT(cpu.name, rows[_i][1]);
}
