/* The name syntaxes that need no PMU in sysfs. */
#include "event/helpers.h"

#include <sys/resource.h>

TEST(generic_names_have_perf_encodings)
{
    static const struct expectation rows[] = {
        {"cycles", 0, "type=0 config=0x0"},
        {"CPU-Cycles", 0, "type=0 config=0x0"},
        {"PAPI_TOT_INS:u", 0, "type=0 config=0x1"},
        {"branch-misses", 0, "type=0 config=0x5"},
        {"ref-cycles", 0, "type=0 config=0x9"},
        {"l1-dcache-load-misses", 0, "type=3 config=0x10000"},
        {"LLC-stores", 0, "type=3 config=0x102"},
        {"dTLB-prefetch-misses", 0, "type=3 config=0x10203"},
        {"task-clock", 0, "type=1 config=0x1"},
        {"cs", 0, "type=1 config=0x3"},
        {"perf::TASK-CLOCK", 0, "type=1 config=0x1"},
        {"perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ:u=1:k=0", 0, "type=1 config=0x6"},
        {"r01c2", 0, "type=4 config=0x1c2"},
        {"R0xFFFFFFFFFFFFFFFF:k", 0, "type=4 config=0xffffffffffffffff"},
        {"perf_raw::r11", 0, "type=4 config=0x11"},
        {"cpu/config=0x3c,config1=5/", 0, "type=4 config=0x3c config1=0x5"},
        {"mem:0x1000", 0, "type=5 config=0x0 config1=0x1000 config2=0x4 bp_type=3"},
        {"mem:0x1001:w", 0, "type=5 config=0x0 config1=0x1001 config2=0x1 bp_type=2"},
        {"mem:4096/2:W:u", 0, "type=5 config=0x0 config1=0x1000 config2=0x2 bp_type=2"},
    };

    use_fake_cpu("unknown");
    EXPECT_ALL(rows);
}

TEST(modes_in_either_spelling)
{
    static const struct {
        const char *name;
        unsigned modes;
    } rows[] = {
        {"cycles", MODE_DEFAULT},        {"cycles:u", MODE_USER},
        {"cycles:K", MODE_KERNEL},       {"cycles:ku", MODE_ALL},
        {"cycles:u:k", MODE_ALL},        {"cycles:k=0", MODE_USER},
        {"cycles:u=0:k=1", MODE_KERNEL}, {"cycles:u=1:k=0:h=0", MODE_USER},
        {"cpu/config=1/k", MODE_KERNEL}, {"cpu/config=1/:uk", MODE_ALL},
    };
    struct event *event;

    use_fake_cpu("unknown");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        OK(pmc__event_resolve(&event, rows[i].name));
        EXPECT(event->modes == rows[i].modes, "%s has modes %u", rows[i].name, event->modes);
        EXPECT_TEXT(event->name, rows[i].name);
        pmc__event_free(event);
    }
}

TEST(invalid_names_report_the_cause)
{
    static const struct expectation rows[] = {
        {"cylces", PMC_ENAME, "did you mean cycles?"},
        {"instrutions:u", PMC_ENAME, "did you mean instructions?"},
        {"page_faults", PMC_ENAME, "did you mean page-faults?"},
        {"migration", PMC_ENAME, "did you mean migrations?"},
        {"l1d-missses", PMC_ENAME, "did you mean l1d-misses?"},
        {"PAPI_TOT_CYCL", PMC_ENAME, "did you mean PAPI_TOT_CYC?"},
        {"energy-pgk", PMC_ENAME, "did you mean energy-pkg?"},
        {"qqqqqqqqqqqq", PMC_ENAME, "pmc_avail lists"},
        {"cycles instructions", PMC_ENAME, "commas"},
        {"ipc", PMC_ENAME, "is a metric"},
        {"cycles:q", PMC_EINVAL, ":u, :k and :uk"},
        {"flops:G", PMC_EINVAL, ":u, :k and :uk"},
        {"cycles:u=0:k=0", PMC_EINVAL, "modes"},
        {"cycles:u:u=0", PMC_EINVAL, "modes"},
        {"r10000000000000000", PMC_EINVAL, "16 hexadecimal digits"},
        {"mem:", PMC_EINVAL, "mem:0xADDRESS"},
        {"mem:-1", PMC_EINVAL, "mem:0xADDRESS"},
        {"mem:0x10/0", PMC_EINVAL, "mem:0xADDRESS"},
        {"mem:0x10:wx", PMC_EINVAL, "mem:0xADDRESS"},
        {"mem:0x10000000000000000", PMC_EINVAL, "mem:0xADDRESS"},
        {"cpu/event=1/", PMC_EUNAVAIL, "no PMU"},
        {"slots", PMC_EUNAVAIL, "top-down"},
        {"memory-read-bytes", PMC_EUNAVAIL, "no memory controller"},
        {"sched:sched_switch", PMC_EUNAVAIL, "tracefs is not mounted"},
    };

    use_fake_cpu("unknown");
    EXPECT_ALL(rows);
}

TEST(a_long_name_is_refused)
{
    char name[2000] = "";
    struct event *event;

    memset(name, 'x', sizeof name - 1);
    EXPECT_CODE(pmc__event_resolve(&event, name), PMC_ELIMIT);
    name[1023] = '\0';
    EXPECT_CODE(pmc__event_resolve(&event, name), PMC_ENAME);
}

TEST(tracepoints_come_from_tracefs)
{
    static const struct expectation rows[] = {
        {"sched:sched_switch", 0, "type=2 config=0xf4240"},
        {"perf::sched:sched_switch:k", 0, "type=2 config=0xf4240"},
        {"sched:sched_swich", PMC_ENAME, "did you mean sched:sched_switch?"},
    };

    use_fake_cpu("unknown");
    write_fake_file("sys/kernel/tracing/events/header_page", "");
    write_fake_file("sys/kernel/tracing/events/sched/enable", "0\n");
    write_fake_file("sys/kernel/tracing/events/sched/sched_switch/id", "1000000\n");
    EXPECT_ALL(rows);
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_TRACEPOINTS, "sched:sched_switch"), "count|");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_TRACEPOINTS, "sched:enable"), "");
}

TEST(a_tracepoint_that_would_never_fire_is_refused)
{
    static const struct expectation rows[] = {
        {"sched:sched_switch:u", PMC_EUNAVAIL, "user mode would always count 0"},
        {"switches:u", PMC_EUNAVAIL, "user mode would always count 0"},
        {"switches", 0, "type=2 config=0xf4240 times=2"},
        {"probe_app:mai:u", PMC_EUNAVAIL, "user mode would always count 0"},
        {"probe_app:main:u", 0, "type=2 config=0xf4241"},
        {"syscalls:sys_enter_read:u", 0, "type=2 config=0xf4243"},
    };

    use_fake_cpu("unknown");
    write_fake_file("sys/kernel/tracing/uprobe_events", "p:probe_app/main /bin/app:0x1040\n");
    write_fake_file("sys/kernel/tracing/events/sched/sched_switch/id", "1000000\n");
    write_fake_file("sys/kernel/tracing/events/probe_app/main/id", "1000001\n");
    write_fake_file("sys/kernel/tracing/events/probe_app/mai/id", "1000002\n");
    write_fake_file("sys/kernel/tracing/events/syscalls/sys_enter_read/id", "1000003\n");
    DEFINE("preset switches = 2 * sched:sched_switch");
    EXPECT_ALL(rows);
    write_fake_file("sys/kernel/tracing/events/syscalls/sys_enter_32_personality/id", "1000004\n");
    expect_all(&(struct expectation){"syscalls:sys_enter_read", PMC_EUNAVAIL, "n32"}, 1);
}

TEST(descriptor_exhaustion_is_not_cached_as_a_missing_pmu)
{
    struct rlimit limit;
    struct event *event;

    use_fake_cpu("unknown");
    create_fake_pmu("cpu_core", 4, "0");
    create_fake_pmu("cpu_atom", 110, "1");
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    int result = pmc__event_resolve(&event, "cycles");
    setrlimit(RLIMIT_NOFILE, &limit);
    EXPECT(result == PMC_EFILES, "gave %d", result);

    OK(pmc__event_resolve(&event, "cycles"));
    ck_assert_uint_eq(event->term_count, 2);
    pmc__event_free(event);
}
