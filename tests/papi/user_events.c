/* PAPI_USER_EVENTS_FILE. The operands are the program's own counters, whose counts are exact. */
#include "helpers.h"

static const char definitions[] = "\xef\xbb\xbf# A comment\r\n"
                                  "\r\n"
                                  "EVENT,SUM,DERIVED_ADD,app::a,app::b,LDESC,\"Both, added\"\r\n"
                                  " event , DIFFERENCE , derived_sub , app::a , app::b ,,\n"
                                  "EVENT,POSTFIX,DERIVED_POSTFIX,N0|N1|4|*|-|2|*|,app::a,app::b\n"
                                  "EVENT,INFIX,DERIVED_INFIX,N0+(N1*3)-N1,SUM,app::b\n"
                                  "PRESET,PAPI_TOT_CYC,NOT_DERIVED,app::b\n"
                                  "EVENT,RATIO,DERIVED_POSTFIX,N0|N1|/|,app::a,app::b\n"
                                  "EVENT,OUT_OF_RANGE,DERIVED_POSTFIX,N0|N2|+|,app::a,app::b\n"
                                  "EVENT,MISSPELT,NOT_DERIVED,page-fualts\n"
                                  "CPU,no_such_pmu\n"
                                  "EVENT,SUM,NOT_DERIVED,app::a\n";

TEST(each_derived_type_gives_its_value)
{
    static const char *const names[] = {"SUM", "difference", "POSTFIX", "INFIX", "PAPI_TOT_CYC"};
    static constexpr long long expected[] = {107, 93, 144, 121, 7};
    long long values[COUNT_OF(names)];
    pmc_counter *a, *b;

    enter_temp_directory();
    write_file("events.csv", definitions);
    setenv("PAPI_USER_EVENTS_FILE", "events.csv", 1);
    int set = create_set(nullptr);
    for (int i = 0; i < COUNT_OF(names); i++)
        OK(PAPI_add_named_event(set, names[i]));
    OK(pmc_counter_create(&a, "a", nullptr));
    OK(pmc_counter_create(&b, "b", nullptr));
    OK(PAPI_start(set));
    pmc_counter_add(a, 100);
    pmc_counter_add(b, 7);
    OK(PAPI_stop(set, values));
    for (int i = 0; i < COUNT_OF(names); i++)
        ck_assert_int_eq(values[i], expected[i]);
    remove_temp_directory();
}

TEST(user_events_are_enumerated_and_a_faulty_one_names_its_line)
{
    static const char *const faults[][2] = {{"RATIO", "events.csv:8: "},
                                            {"OUT_OF_RANGE", "events.csv:9: expected a number"},
                                            {"MISSPELT", "page-faults?"}};
    int set = create_set(nullptr), code = PAPI_UE_MASK, count = 1;
    PAPI_event_info_t info;

    enter_temp_directory();
    write_file("events.csv", definitions);
    OK(PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = "events.csv"}));
    OK(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
    ck_assert(IS_USER_DEFINED(code) && code == get_event_code("SUM"));
    OK(PAPI_get_event_info(code, &info));
    ck_assert_str_eq(info.long_descr, "Both, added");
    ck_assert_str_eq(info.derived, "DERIVED_ADD");
    ck_assert_str_eq(info.name[1], "app::b");
    while (PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK)
        count++;
    ck_assert_int_eq(count, 4);
    for (int i = 0; i < COUNT_OF(faults); i++) {
        EXPECT_CODE(PAPI_add_named_event(set, faults[i][0]), PAPI_ENOEVNT);
        EXPECT_CONTAINS(capture_perror(), faults[i][1]);
    }
    remove_temp_directory();
}

TEST(an_error_in_the_file_is_part_of_the_cause_of_an_unknown_name)
{
    enter_temp_directory();
    setenv("PAPI_USER_EVENTS_FILE", "missing.csv", 1);
    int set = create_set(nullptr);
    EXPECT_CODE(PAPI_add_named_event(set, "MINE"), PAPI_ENOEVNT);
    EXPECT_CONTAINS(capture_perror(), "missing.csv: No such file");

    write_file("events.csv", "\nEVENT;MINE;NOT_DERIVED;page-faults\n");
    EXPECT_CODE(PAPI_set_opt(PAPI_USER_EVENTS_FILE, &(PAPI_option_t){.events_file = "events.csv"}),
                PAPI_EINVAL);
    EXPECT_CONTAINS(capture_perror(), "events.csv:2: expected CPU, EVENT or PRESET");
    remove_temp_directory();
}
