/* Events of fake PMUs. Their type numbers are too high to belong to a real PMU. */
#include "event/helpers.h"
#include "perf_common/classes.h"

#define IMC_FILES X86_FORMAT "cpumask=0,28 events/clockticks=event=0xff "
#define IN_MIB(name, terms) \
    "events/" name "=" terms " events/" name ".scale=6.103515625e-5 events/" name ".unit=MiB "
#define CAS_EVENTS \
    IN_MIB("cas_count_read", "event=4,umask=3") IN_MIB("cas_count_write", "event=4,umask=0xc")

static void create_fake_server(void)
{
    use_fake_cpu("unknown");
    create_fake_pmu_files(
        "cpu", "type=104 " X86_FORMAT
               "format/ldlat=config1:0-15 format/wide=config:0-7,32-35 format/far=config3:0-3 "
               "events/mem-loads=event=0xcd,umask=0x1,ldlat=3 events/slots=event=0,umask=4 "
               "events/topdown-retiring=event=0,umask=0x80 "
               "events/needy=event=1,umask=? events/doubled=event=2 events/doubled.scale=2");
    create_fake_pmu_files("uncore_imc_0", "type=110 " IMC_FILES CAS_EVENTS);
    create_fake_pmu_files("uncore_imc_10", "type=112 " IMC_FILES CAS_EVENTS);
    create_fake_pmu_files("uncore_imc_2", "type=111 " IMC_FILES CAS_EVENTS);
    create_fake_pmu_files("uncore_imc_free_running_0",
                          "type=113 " IMC_FILES IN_MIB("data_read", "event=0xff,umask=0x20"));
    create_fake_pmu_files("power", "type=120 cpumask=0,28 format/event=config:0-7 "
                                   "events/energy-pkg=event=2 events/energy-pkg.unit=Joules "
                                   "events/energy-pkg.scale=2.3283064365386962890625e-10");
    create_fake_pmu_files("msr", "type=121 format/event=config:0-63 events/aperf=event=1 "
                                 "events/margin=event=7 events/margin.snapshot=1");
}

#define EACH_IMC(rest) "type=110 " rest "\ntype=111 " rest "\ntype=112 " rest

TEST(terms_follow_the_format_files)
{
    static const struct expectation rows[] = {
        {"cpu/event=0x3c,umask=1/", 0, "type=104 config=0x13c"},
        {"cpu/ event = 60 , edge, name=mine /u", 0, "type=104 config=0x4003c"},
        {"cpu/wide=0x1a0/", 0, "type=104 config=0x1000000a0"},
        {"cpu/mem-loads/", 0, "type=104 config=0x1cd config1=0x3"},
        {"cpu/ldlat=30,mem-loads/", 0, "type=104 config=0x1cd config1=0x1e"},
        {"MEM-LOADS", 0, "type=104 config=0x1cd config1=0x3"},
        {"cpu/needy,umask=2/", 0, "type=104 config=0x201"},
        {"doubled", 0, "type=104 config=0x2 times=2"},
        {"cpu/instructions/", 0, "type=0 config=0x1"},
        {"msr/aperf/", 0, "type=121 config=0x1"},
        {"aperf", 0, "type=121 config=0x1"},
        {"cpu/needy/", PMC_EINVAL, "\"umask\" needs a number"},
        {"cpu/event=0x100/", PMC_EINVAL, "does not fit"},
        {"cpu/event=3c/", PMC_EINVAL, "needs a number"},
        {"cpu/far=1/", PMC_EUNAVAIL, "outside config"},
        {"cpu/evnt=1/", PMC_ENAME, "did you mean event?"},
        {"cpu/mem-load/", PMC_ENAME, "did you mean mem-loads?"},
        {"cpu/doubled.scale/", PMC_ENAME, "no event or term"},
        {"apref", PMC_ENAME, "did you mean aperf?"},
        {"mrs/aperf/", PMC_EUNAVAIL, "did you mean msr?"},
        {"msr/margin/", PMC_EUNAVAIL, "not a count"},
        {"cpu//", PMC_EINVAL, "between the slashes"},
        {"cpu/event=1", PMC_EINVAL, "PMU/EVENT/"},
        {"cpu/event=1/G", PMC_EINVAL, "PMU/EVENT/"},
        {"../msr/aperf/", PMC_EINVAL, "PMU/EVENT/"},
    };

    create_fake_server();
    EXPECT_ALL(rows);
}

TEST(a_family_of_uncore_pmus_is_summed)
{
    static const struct expectation rows[] = {
        {"uncore_imc_2/cas_count_read/", 0, "type=111 config=0x304 cpus=0,28 times=64"},
        {"uncore_imc/event=1/", 0, EACH_IMC("config=0x1 cpus=0,28")},
        {"imc/clockticks/", 0, EACH_IMC("config=0xff cpus=0,28")},
        {"uncore_imc_[0-9]*/event=1/", 0, EACH_IMC("config=0x1 cpus=0,28")},
        {"cas_count_write", 0, EACH_IMC("config=0xc04 cpus=0,28 times=64")},
        {"memory-read-bytes", 0, EACH_IMC("config=0x304 cpus=0,28 times=64")},
        {"Memory-Write-Bytes", 0, EACH_IMC("config=0xc04 cpus=0,28 times=64")},
        {"clockticks", PMC_EINVAL, "several PMUs"},
    };

    create_fake_server();
    EXPECT_ALL(rows);
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "uncore_imc/cas_count_read/"), "bytes|");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "uncore_imc_0/cas_count_read/"), "");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "power/energy-pkg/"), "nJ|");
    EXPECT_TEXT(find_enumerated_entry(PMC_EVENTS_NATIVE, "power/energy-pkg.unit/"), "");
}

TEST_LOOP(memory_traffic_of_other_controllers, 4)
{
    static const char *const rows[][3] = {
        {"uncore_imc", "type=110 " IMC_FILES IN_MIB("data_writes", "event=2"),
         "type=110 config=0x2 cpus=0,28 times=64"},
        {"uncore_imc_free_running_0",
         "type=110 " IMC_FILES IN_MIB("data_write", "event=0xff,umask=0x30"),
         "type=110 config=0x30ff cpus=0,28 times=64"},
        {"uncore_imc_0",
         "type=110 " IMC_FILES IN_MIB("cas_count_write_sch0", "event=5")
             IN_MIB("cas_count_write_sch1", "event=6"),
         "type=110 config=0x5 cpus=0,28 times=64\ntype=110 config=0x6 cpus=0,28 times=64"},
        {"amd_umc_3", "type=110 cpumask=0 format/event=config:0-7 format/rdwrmask=config:8-9",
         "type=110 config=0x20a cpus=0 times=64"},
    };

    use_fake_cpu("unknown");
    create_fake_pmu_files(rows[_i][0], rows[_i][1]);
    expect_all(&(struct expectation){"memory-write-bytes", 0, rows[_i][2]}, 1);
}

TEST(memory_traffic_covers_every_sub_channel_and_tier)
{
    use_fake_cpu("intel-6-ad");
    create_fake_pmu_files("uncore_imc_0",
                          "type=110 " IMC_FILES IN_MIB("cas_count_read", "event=5,umask=0xcf"));
    expect_all(&(struct expectation){"memory-read-bytes", 0,
                                     "type=110 config=0xcf05 cpus=0,28 times=64\n"
                                     "type=110 config=0xcf06 cpus=0,28 times=64"},
               1);
    use_fake_cpu("intel-6-8f");
    create_fake_pmu_files("uncore_hbm_0", "type=111 " IMC_FILES);
    expect_all(&(struct expectation){"memory-read-bytes", 0,
                                     "type=110 config=0xcf05 cpus=0,28 times=64\n"
                                     "type=111 config=0xcf05 cpus=0,28 times=32"},
               1);
}

TEST(grace_counts_reads_in_beats_and_writes_in_bytes)
{
    static const struct expectation rows[] = {
        {"memory-read-bytes", 0, "type=110 config=0xa5 cpus=0 times=32"},
        {"memory-write-bytes", 0, "type=110 config=0xdb cpus=0"},
    };

    use_fake_cpu("unknown");
    create_fake_pmu_files("nvidia_scf_pmu_0",
                          "type=110 cpumask=0 format/event=config:0-31 "
                          "events/cmem_rd_data=event=0xa5 events/cmem_wr_total_bytes=event=0xdb");
    EXPECT_ALL(rows);
}

TEST(energy_falls_back_to_powercap)
{
    struct event *event;

    create_fake_server();
    OK(pmc__event_resolve(&event, "energy-pkg"));
    ck_assert(event->terms[0].descriptor.class == PERF_PACKAGE &&
              event->terms[0].descriptor.config == 2);
    EXPECT_TEXT(event->unit, "nJ");
    EXPECT_RANGE(event->scale * 0x1p32, 1e9 - 1e-3, 1e9 + 1e-3);
    const struct counter_descriptor *fallback = &event->fallback->terms[0].descriptor;
    char encoding[ENCODING_SIZE];
    fallback->class->format_encoding(encoding, fallback);
    EXPECT_TEXT(encoding, "powercap package");
    EXPECT_TEXT(event->fallback->description, event->description);
    EXPECT_RANGE(event->fallback->scale, 1000, 1000);
    pmc__event_free(event);

    expect_all(&(struct expectation){"energy-ram", 0, "powercap dram times=1000"}, 1);
}

TEST(slots_lead_a_topdown_metric)
{
    struct event *event;

    create_fake_server();
    DEFINE("preset sum = cycles + 3 * topdown-retiring + \"cpu/event=0,umask=0x81/\"");
    OK(pmc__event_resolve(&event, "sum"));
    ck_assert_uint_eq(event->term_count, 4);
    const struct term *terms = event->terms;
    ck_assert(terms[0].descriptor.topdown && terms[0].descriptor.config == 0x400 &&
              terms[0].weight == 0);
    ck_assert(!terms[1].descriptor.topdown);
    ck_assert(terms[2].descriptor.topdown && terms[2].descriptor.config == 0x8000 &&
              terms[2].weight == 3);
    ck_assert(terms[3].descriptor.topdown);
    pmc__event_free(event);

    expect_all(&(struct expectation){"slots", 0, "type=104 config=0x400"}, 1);
}

TEST(the_same_code_elsewhere_is_no_topdown_metric)
{
    use_fake_cpu("unknown");
    create_fake_pmu_files("cpu", "type=104");
    expect_all(&(struct expectation){"r8000", 0, "type=4 config=0x8000"}, 1);
}
