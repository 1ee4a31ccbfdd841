/* Names, codes, enumeration and descriptions. */
#include "helpers.h"

TEST(all_110_presets_exist_and_available_means_it_can_be_added)
{
    int set = create_set(nullptr);
    int code = PAPI_PRESET_MASK;
    int event_count = 0;
    int available = 0;

    for (int modifier = PAPI_ENUM_FIRST; PAPI_enum_event(&code, modifier) == PAPI_OK;
         event_count++) {
        PAPI_event_info_t info;

        modifier = PAPI_ENUM_EVENTS;
        OK(PAPI_get_event_info(code, &info));
        EXPECT(get_event_code(info.symbol) == code && *info.long_descr,
               "%s has another code or no description", info.symbol);

        bool added = PAPI_add_event(set, code) == PAPI_OK;
        EXPECT(added == (PAPI_query_event(code) == PAPI_OK) && added == (info.count > 0) &&
                   added == !*info.note,
               "%s: add, query and info disagree", info.symbol);
        for (unsigned i = 0; i < info.count; i++)
            OK(PAPI_query_named_event(info.name[i]));
        available += added;
        OK(PAPI_cleanup_eventset(set));
    }
    ck_assert_int_eq(event_count, 110);
    ck_assert_int_eq(available > 0, have_pmu());
    ck_assert_int_eq(PAPI_get_component_info(0)->num_preset_events, available);

    available -= PAPI_query_event(PAPI_L1_DCM) == PAPI_OK;
    for (code = PAPI_L1_DCM; PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK;)
        available--;
    ck_assert_int_eq(available, 0);
}

TEST(presets_are_enumerated_by_category)
{
    static const int expected[] = {PAPI_TLB_DM, PAPI_TLB_IM, PAPI_TLB_TL, PAPI_TLB_SD};
    int code = PAPI_PRESET_MASK;

    init_papi();
    for (int i = 0; i < COUNT_OF(expected); i++) {
        OK(PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB));
        ck_assert_int_eq(code, expected[i]);
    }
    EXPECT_CODE(PAPI_enum_event(&code, PAPI_PRESET_ENUM_TLB), PAPI_ENOEVNT);
}

TEST(event_names_are_case_insensitive_and_codes_are_stable)
{
    char name[PAPI_MAX_STR_LEN];

    init_papi();
    int code = get_event_code("perf::TASK-CLOCK");
    ck_assert(IS_NATIVE(code));
    ck_assert_int_eq(get_event_code("papi_tot_cyc"), PAPI_TOT_CYC);
    ck_assert_int_eq(get_event_code("Papi_l2_Dcm"), PAPI_L2_DCM);
    PAPI_shutdown();
    init_papi();
    ck_assert_int_eq(get_event_code("perf::task-clock"), code);
    OK(PAPI_event_code_to_name(code, name));
    ck_assert_str_eq(name, "perf::TASK-CLOCK");
    EXPECT_CODE(PAPI_event_code_to_name(code + 1, name), PAPI_ENOEVNT);
    EXPECT_CODE(PAPI_event_code_to_name(PAPI_PRESET_MASK | 120, name), PAPI_ENOTPRESET);
}

TEST(papi_names_of_software_events_are_accepted)
{
    static const char *const names[] = {"perf::TASK-CLOCK",
                                        "TASK-CLOCK",
                                        "perf::PERF_COUNT_SW_TASK_CLOCK",
                                        "perf::PAGE-FAULTS",
                                        "perf::PAGE-FAULTS:u=1:k=0",
                                        "PERF_COUNT_SW_PAGE_FAULTS",
                                        "perf::CS",
                                        "perf::CPU-CLOCK"};

    skip_unless_perf();
    for (int i = 0; i < COUNT_OF(names); i++) {
        PAPI_event_info_t info;

        create_set(names[i]);
        OK(PAPI_get_event_info(get_event_code(names[i]), &info));
        ck_assert_str_eq(info.symbol, names[i]);
        ck_assert_str_eq(info.units, strstr(names[i], "CLOCK") ? "ns" : "");
    }
}

TEST(invalid_names_and_event_lists_are_rejected)
{
    static char long_name[2 * PAPI_HUGE_STR_LEN];
    const char *const names[] = {"nothing",
                                 "PAPI_NOTHING",
                                 "PAPI_",
                                 "task-clock,page-faults",
                                 "task-clock\npage-faults",
                                 "{task-clock}page-faults",
                                 "{cs,faults}",

                                 "a::::b:=:",
                                 " ",
                                 long_name,
                                 "mem:0x1000/8,task-clock"};
    int set = create_set("page-faults");
    int code;

    memset(long_name, 'A', sizeof long_name - 1);
    for (int i = 0; i < COUNT_OF(names); i++) {
        EXPECT_CODE(PAPI_add_named_event(set, names[i]), PAPI_ENOEVNT);
        EXPECT_CODE(PAPI_event_name_to_code(names[i], &code), PAPI_ENOEVNT);
    }
    EXPECT_CODE(PAPI_add_event(set, 0), PAPI_EINVAL);
    EXPECT_CODE(PAPI_num_events(set), 1);
}

TEST(a_derived_preset_gives_its_terms)
{
    char path[] = "/tmp/pmc-papi-XXXXXX";
    int fd = mkstemp(path);
    PAPI_event_info_t info;

    dprintf(fd, "preset PAPI_FMA_INS = 2*page-faults - minor-faults\n");
    close(fd);
    int error = pmc_definitions_load(path);
    unlink(path);
    OK(error);
    skip_unless_perf();
    /* The second call after each initialisation uses the cached definition. */
    for (int round = 0; round < 4; round++) {
        if (round % 2 == 0) {
            PAPI_shutdown();
            init_papi();
        }
        OK(PAPI_get_event_info(PAPI_FMA_INS, &info));
        ck_assert_uint_eq(info.count, 2);
        ck_assert_str_eq(info.derived, "DERIVED_POSTFIX");
        ck_assert_str_eq(info.postfix, "N0|2|*|N1|-|");
        ck_assert_str_eq(info.name[0], "page-faults");
        ck_assert_int_eq((int)info.code[1], get_event_code("minor-faults"));
    }
}

static int count_masks(int code, const char *event)
{
    int masks = 0;

    for (PAPI_event_info_t info; PAPI_enum_event(&code, PAPI_NTV_ENUM_UMASKS) == PAPI_OK; masks++) {
        OK(PAPI_get_event_info(code, &info));
        EXPECT(strncmp(info.symbol, event, strlen(event)) == 0 && info.symbol[strlen(event)] == ':',
               "%s is not a unit mask of %s", info.symbol, event);
    }
    return masks;
}

TEST(native_events_are_listed_once_each_with_their_masks)
{
    int code = PAPI_NATIVE_MASK;
    int event_count = 0;
    int masks = 0;
    int clocks = 0;

#ifdef __x86_64__
    setenv("LIBPFM_FORCE_PMU", "skx", 1);
#endif
    init_papi();
    for (int modifier = PAPI_ENUM_FIRST; PAPI_enum_event(&code, modifier) == PAPI_OK;
         event_count++) {
        PAPI_event_info_t info;

        modifier = PAPI_ENUM_EVENTS;
        OK(PAPI_get_event_info(code, &info));
        EXPECT(get_event_code(info.symbol) == code, "%s has two codes", info.symbol);
        clocks += strcmp(info.symbol, "task-clock") == 0;
        masks += count_masks(code, info.symbol);
    }
    ck_assert_int_eq(clocks, 1);
    ck_assert_int_eq(PAPI_get_component_info(0)->num_native_events, event_count);
    ck_assert(masks > 100 || !getenv("LIBPFM_FORCE_PMU"));
}
