#include "event/helpers.h"

#include <stdio.h>
#include <stdlib.h>

/* Returns "GROUP_ID=NAME;" for each item. */
static const char *parse_and_format(const char *text)
{
    static char result[1024];
    struct event_list list;
    size_t length = 0;

    OK(pmc__event_list_parse(&list, text));
    for (size_t i = 0; i < list.count; i++)
        length += (size_t)snprintf(result + length, sizeof result - length, "%u=%s;",
                                   list.items[i].group_id, list.items[i].text);
    pmc__event_list_free(&list);
    return result;
}

TEST(lists_split_at_commas)
{
    static const char *const rows[][2] = {
        {"a", "0=a;"},
        {" a ,\tb,, c,", "0=a;1=b;2=c;"},
        {"\xef\xbb\xbfx\r\n\r\ny\n", "0=x;1=y;"},
        {"cpu/event=1,umask=2/u,b", "0=cpu/event=1,umask=2/u;1=b;"},
        {"mem:0x10/8:w,msr/tsc/", "0=mem:0x10/8:w;1=msr/tsc/;"},
        {"a,{b, c},d,{e}", "0=a;1=b;1=c;2=d;3=e;"},
        {"a,{b,p/x,y/}:u ,c", "0=a;1=b:u;1=p/x,y/:u;2=c;"},
        {"a,{}:u,b", "0=a;1=b;"},
        {"a,{b,c}:W,d", "0=a;1=b:W;2=c:W;3=d;"},
        {"p/name='x/,y'/,b", "0=p/name='x/,y'/;1=b;"},
        {"mem:0x10/8:w/name=x,nr=1/,b", "0=mem:0x10/8:w/name=x,nr=1/;1=b;"},
    };

    for (int i = 0; i < COUNT_OF(rows); i++)
        EXPECT_TEXT(parse_and_format(rows[i][0]), rows[i][1]);
}

TEST(bad_lists_are_refused)
{
    static const char *const rows[][2] = {
        {nullptr, "NULL"},         {"", "empty"},           {" , ,{}", "empty"},
        {"{a,b", "without its }"}, {"a}", "without its {"}, {"{a,{b}}", "inside braces"},
    };
    struct event_list list;

    for (int i = 0; i < COUNT_OF(rows); i++) {
        EXPECT_CODE(pmc__event_list_parse(&list, rows[i][0]), PMC_EINVAL);
        EXPECT_ERROR_CONTAINS(rows[i][1]);
    }
}

TEST(a_list_has_a_limit)
{
    static char text[2 * (PMC_MAX_EVENTS + 1) + 1];
    struct event_list list;
    char *end = text;

    for (int i = 0; i < PMC_MAX_EVENTS; i++)
        end = stpcpy(end, "a,");
    OK(pmc__event_list_parse(&list, text));
    ck_assert_uint_eq(list.count, PMC_MAX_EVENTS);
    pmc__event_list_free(&list);
    stpcpy(end, "a,");
    EXPECT_CODE(pmc__event_list_parse(&list, text), PMC_ELIMIT);
}

TEST(spacing_makes_no_difference)
{
    static const char *const names[] = {"cycles:u", "cpu/event=1,edge/k", "mem:0x8/2:w", "a::B:c=1",
                                        "x:y"};
    static const char *const separators[] = {",", " , ", "\n", "\r\n", ",\n\t", ",,"};
    unsigned seed = 1;

    for (int round = 0; round < 200; round++) {
        char input[512];
        char expected[512];
        char *end = input;
        size_t length = 0;

        for (int i = 0; i <= round % 8; i++) {
            const char *name = names[rand_r(&seed) % COUNT_OF(names)];

            end = stpcpy(stpcpy(end, name), separators[rand_r(&seed) % COUNT_OF(separators)]);
            length +=
                (size_t)snprintf(expected + length, sizeof expected - length, "%d=%s;", i, name);
        }
        EXPECT_TEXT(parse_and_format(input), expected);
    }
}
