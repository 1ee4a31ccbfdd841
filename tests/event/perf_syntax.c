/* Event lists as users of perf write them. */
#include "event/helpers.h"

TEST(neutral_modifiers_and_terms_are_accepted)
{
    static const struct expectation rows[] = {
        {"cpu-clock:pp", 0, "type=1 config=0x0"},
        {"page-faults:P", 0, "type=1 config=0x2"},
        {"cycles:uppSDWebIH", 0, "type=0 config=0x0"},
        {"PAPI_TOT_INS:D", 0, "type=0 config=0x1"},
        {"r1a8:S", 0, "type=4 config=0x1a8"},
        {"r1a8:upp", 0, "type=4 config=0x1a8"},
        {"cpu/config=0x3c,period=100003,name='a,b/c:k'/ppp", 0, "type=4 config=0x3c"},
        {"cpu/ freq = 99, config=0x3c, call-graph=lbr, no-overwrite/", 0, "type=4 config=0x3c"},
        {"page-faults/name=faults/", 0, "type=1 config=0x2"},
        {"r1a8/period=1000/D", 0, "type=4 config=0x1a8"},
        {"sched:sched_switch/period=1/", 0, "type=2 config=0x7"},
        {"sched:sched_switch:D", 0, "type=2 config=0x7"},
        {"sched:S", 0, "type=2 config=0x8"},
        {"mem:0x10/8:w/name=x/", 0, "type=5 config=0x0 config1=0x10 config2=0x8 bp_type=2"},
        {"mem:0x10/8:w:D", 0, "type=5 config=0x0 config1=0x10 config2=0x8 bp_type=2"},
        {"cycles:G", PMC_EINVAL, "guest"},
        {"cycles:h", PMC_EINVAL, "modes"},
        {"cycles:ukH", 0, "type=0 config=0x0"},
    };

    use_fake_cpu("unknown");
    write_fake_file("sys/kernel/tracing/events/sched/sched_switch/id", "7\n");
    write_fake_file("sys/kernel/tracing/events/sched/S/id", "8\n");
    EXPECT_ALL(rows);
    write_fake_file("sys/module/kvm/refcnt", "0\n");
    expect_all(&(struct expectation){"cycles:ukH", PMC_EINVAL, "guests"}, 1);
}

TEST(modes_apply_beside_other_modifiers)
{
    static const struct {
        const char *name;
        unsigned modes;
    } rows[] = {
        {"cycles:ppp", MODE_DEFAULT},          {"cycles:uH", MODE_USER},
        {"cycles:pkp", MODE_KERNEL},           {"cycles:ukh", MODE_ALL},
        {"cycles/period=1/k", MODE_KERNEL},    {"cycles/name='a:k'/:u", MODE_USER},
        {"cpu/config=1,nr=2/Pk", MODE_KERNEL},
    };
    struct event *event;

    use_fake_cpu("unknown");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        OK(pmc__event_resolve(&event, rows[i].name));
        EXPECT(event->modes == rows[i].modes, "%s has modes %u", rows[i].name, event->modes);
        pmc__event_free(event);
    }
}

TEST(the_name_term_is_the_label)
{
    static const char *const rows[][2] = {
        {"cycles:u", "cycles:u"},
        {"software/config=2,name=mine/", "mine"},
        {"cpu/name = 'a,b/c' ,event=1/u", "a,b/c"},
        {"cpu/names=1/", "cpu/names=1/"},
        {"cycles/name=''/", "cycles/name=''/"},
        {"mem:0x10/8:w/name=x/", "x"},
    };
    char label[64];

    for (int i = 0; i < COUNT_OF(rows); i++) {
        EXPECT(pmc__copy_event_label(label, rows[i][0]) == label + strlen(rows[i][1]), "%s",
               rows[i][0]);
        EXPECT_TEXT(label, rows[i][1]);
    }
}

TEST(cache_events_have_alternative_spellings)
{
    static const struct expectation rows[] = {
        {"l1d-loads", 0, "type=3 config=0x0"},
        {"L1-data-read-miss", 0, "type=3 config=0x10000"},
        {"L1-dcache-misses", 0, "type=3 config=0x10000"},
        {"l1-i-speculative-load", 0, "type=3 config=0x201"},
        {"LLC-misses-write:u", 0, "type=3 config=0x10102"},
        {"Data-TLB-write-Reference:D", 0, "type=3 config=0x103"},
        {"i-tlb", 0, "type=3 config=0x4"},
        {"bpu-load-misses", 0, "type=3 config=0x10005"},
        {"node-prefetch", 0, "type=3 config=0x206"},
        {"l1d-loads-", PMC_ENAME, "no event"},
        {"l1d-load-store", PMC_ENAME, "no event"},
        {"iTLB-stores", PMC_ENAME, "no event"},
        {"L2-loads", PMC_ENAME, "in perf it means LLC-loads"},
    };

    use_fake_cpu("unknown");
    EXPECT_ALL(rows);
}

TEST(wildcards_select_tracepoints)
{
    static const char *const expected[] = {"sched:sched_switch:k", "sched:sched_wakeup:k",
                                           "irq:handler_entry/period=1/", "cycles", "none:*"};
    struct event_list list;

    use_fake_cpu("unknown");
    write_fake_file("sys/kernel/tracing/events/sched/enable", "0\n");
    write_fake_file("sys/kernel/tracing/events/sched/sched_switch/id", "7\n");
    write_fake_file("sys/kernel/tracing/events/sched/sched_wakeup/id", "8\n");
    write_fake_file("sys/kernel/tracing/events/sched/without_id/format", "\n");
    write_fake_file("sys/kernel/tracing/events/irq/handler_entry/id", "9\n");
    OK(pmc__event_list_parse(&list, "{sched:*}:k, i?q:*_[ef]ntry/period=1/, cycles, none:*"));
    ck_assert_uint_eq(list.count, COUNT_OF(expected));
    for (int i = 0; i < COUNT_OF(expected); i++)
        EXPECT_TEXT(list.items[i].text, expected[i]);
    ck_assert(list.items[0].group_id == list.items[1].group_id);
    pmc__event_list_free(&list);

    OK(pmc__event_list_parse(&list, "sched:*"));
    ck_assert(list.count == 2 && list.items[0].group_id != list.items[1].group_id);
    pmc__event_list_free(&list);
    expect_all(&(struct expectation){"none:*", PMC_ENAME, "no tracepoint matches"}, 1);
}

TEST(a_hint_never_names_another_kind_of_event)
{
    static const char *const names[] = {
        "l4-misses",         "stlb-misses",         "flops-qp",   "energy-dsp",
        "L1-icache-stores",  "iTLB-stores",         "wall-clock", "memory-free-bytes",
        "power/energy-ram/", "uncore_iio/event=1/",
    };
    struct event *event;

    use_fake_cpu("unknown");
    create_fake_pmu_files("power", "type=20 format/event=config:0-7 events/energy-pkg=event=2");
    create_fake_pmu_files("uncore_imc", "type=21 format/event=config:0-7");
    for (int i = 0; i < COUNT_OF(names); i++) {
        ck_assert_int_lt(pmc__event_resolve(&event, names[i]), 0);
        EXPECT(!strstr(pmc_last_error(), "did you mean"), "%s", pmc_last_error());
    }
}
