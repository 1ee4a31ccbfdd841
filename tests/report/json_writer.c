/* Compares the JSON writer with printf() and Jansson. */
#include "util/json_writer.h"

#include "support/support.h"
#include "util/compiler.h"

#include <float.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Closes `json`, and compares its document without the final newline. */
static void expect_document(struct json_writer *json, const char *expected)
{
    EXPECT(pmc__json_close(json), "pmc__json_close failed");
    EXPECT(strlen(json->buffer) == json->length && json->buffer[json->length - 1] == '\n',
           "the document does not end with a newline and a NUL");
    json->buffer[json->length - 1] = '\0';
    EXPECT(strcmp(json->buffer, expected) == 0, "wrote %s, expected %s", json->buffer, expected);
    free(json->buffer);
}

static json_t *create_sample_tree(void)
{
    return json_loads(
        "{\"a\": [1, -9223372036854775808, 2.5, true, false, null, [], {}],"
        " \"k\\\"ey\": {\"b\": \"\\u0001\\u001f\\b\\f\\n\\r\\t\\\\ /!\\u007f\"},"
        " \"größe\": \"求 \\ud83d\\ude00\","
        " \"a key that spans several steps of the copy loop\": [[[[-1.23456789012e-300]]]]}",
        0, nullptr);
}

TEST_LOOP(each_style_matches_jansson, 3)
{
    static const size_t flags[] = {[JSON_STYLE_COMPACT] = JSON_COMPACT,
                                   [JSON_STYLE_SPACED] = 0,
                                   [JSON_STYLE_INDENTED] = JSON_INDENT(2)};
    struct json_writer json = pmc__json_open(nullptr, (enum json_style)_i);
    json_t *tree = create_sample_tree();
    char *expected = json_dumps(tree, flags[_i] | JSON_REAL_PRECISION(12));

    pmc__json_put_tree(&json, nullptr, tree);
    expect_document(&json, expected);
    free(expected);
    json_decref(tree);
}

TEST(line_break_applies_to_one_value)
{
    struct json_writer json = pmc__json_open(nullptr, JSON_STYLE_SPACED);

    pmc__json_begin_object(&json, nullptr);
    pmc__json_put_uint(&json, "max", UINT64_MAX);
    json.line_break = "\n ";
    pmc__json_put_strings(&json, "names", (const char *[]){"a", "b", "c"}, 2);
    pmc__json_put_string(&json, "none", nullptr);
    pmc__json_end_object(&json);
    expect_document(&json,
                    "{\"max\": 18446744073709551615,\n \"names\": [\"a\", \"b\"], \"none\": null}");
}

TEST(invalid_utf8_is_escaped_byte_by_byte)
{
    static const char *const cases[][2] = {
        {"é\xff", "\"é\\\\xff\""},
        {"\xe6\xb1", "\"\\\\xe6\\\\xb1\""},                       /* truncated */
        {"\xc0\xaf", "\"\\\\xc0\\\\xaf\""},                       /* overlong */
        {"\xed\xa0\x80", "\"\\\\xed\\\\xa0\\\\x80\""},            /* surrogate */
        {"\xf4\x90\x80\x80", "\"\\\\xf4\\\\x90\\\\x80\\\\x80\""}, /* above U+10FFFF */
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct json_writer json = pmc__json_open(nullptr, JSON_STYLE_COMPACT);
        pmc__json_put_string(&json, nullptr, cases[i][0]);
        expect_document(&json, cases[i][1]);
    }
}

static void expect_real_matches_printf(double value)
{
    struct json_writer json = pmc__json_open(nullptr, JSON_STYLE_COMPACT);
    char digits[32], expected[40];

    snprintf(digits, sizeof digits, "%.12g", value);
    snprintf(expected, sizeof expected, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
    pmc__json_put_real(&json, nullptr, value);
    expect_document(&json, isfinite(value) ? expected : "null");
}

TEST_IF(reals_match_printf, LDBL_MANT_DIG >= 64)
{
    static const double edge_cases[] = {
        0,      1,    0.5,   1e-4, 9.99999999999e-5, 999999999999.5, 100000000000.5, 100000000001.5,
        0x1p32, 1e12, 1e100, NAN,  INFINITY,         DBL_MAX,        DBL_MIN,        DBL_TRUE_MIN};
    unsigned short seed[3] = {1, 2, 3};

    for (size_t i = 0; i < ARRAY_SIZE(edge_cases); i++)
        expect_real_matches_printf(edge_cases[i]);
    for (int i = 0; i < 20'000; i++)
        expect_real_matches_printf(ldexp(erand48(seed) - 0.5, i % 200 - 100));
}

static bool flush_to_stream(struct json_writer *json)
{
    size_t length = json->length;

    json->length = 0;
    return fwrite(json->buffer, 1, length, json->context) == length;
}

TEST(caller_buffer_of_any_capacity_gives_the_same_output)
{
    json_t *tree = create_sample_tree();
    char *expected = json_dumps(tree, JSON_COMPACT | JSON_REAL_PRECISION(12));

    for (size_t capacity = JSON_MIN_CAPACITY; capacity < 2 * JSON_MIN_CAPACITY; capacity++) {
        char output[1024] = "";
        struct json_writer json = {.buffer = malloc(capacity),
                                   .capacity = capacity,
                                   .flush = flush_to_stream,
                                   .context = fmemopen(output, sizeof output, "w")};

        pmc__json_put_tree(&json, nullptr, tree);
        flush_to_stream(&json);
        fclose(json.context);
        free(json.buffer);
        ck_assert_str_eq(output, expected);
    }
    free(expected);
    json_decref(tree);
}

static bool count_call_and_fail(struct json_writer *json)
{
    ++*(int *)json->context;
    return false;
}

TEST(failed_flush_is_reported_and_not_retried)
{
    char buffer[JSON_MIN_CAPACITY];
    int call_count = 0;
    struct json_writer json = {buffer, 0, sizeof buffer, count_call_and_fail, &call_count};

    for (size_t i = 0; i < sizeof buffer; i++)
        pmc__json_put_real(&json, "key", -1.23456789012e-300);
    ck_assert(json.failed);
    ck_assert_int_eq(call_count, 1);
}
