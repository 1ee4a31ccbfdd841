/* The masking of secrets in command lines. */
#include "util/secrets.h"

#include "support/support.h"
#include "util/compiler.h"

#include <stdlib.h>

TEST(only_secrets_are_masked)
{
    /* Consecutive arguments, each with its masked form if that differs. */
    static char *const cases[][2] = {
        {"./app"},
        {"--password=a b", "--password=***"},
        {"--db-PASSWD"},
        {"-a", "***"},
        {"-token"},
        {"--verbose"},
        {"AWS_SECRET_ACCESS_KEY=a", "AWS_SECRET_ACCESS_KEY=***"},
        {"-Dservice.apiKey=a", "-Dservice.apiKey=***"},
        {"Authorization: Bearer a", "Authorization:***"},
        {"{\"secret\":\"a\"}", "{\"secret\":***"},
        {"run --pass a; exit", "run --pass ***"},
        {"db://user:a@b@host/x?access_token=a", "db://user:***@host/x?access_token=***"},
        {"db://user@host:5/a:b@c"},
        {"--tokens=512"},
        {"--monkey=1"},
        {"--bypass"},
        {"2"},
        {"--password-file=f"},
        {"--no-auth"},
        {"key"},
        {"input.key"},
        {"--token="},
        {""},
    };
    char *argv[ARRAY_SIZE(cases) + 1] = {};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        argv[i] = cases[i][0];
    char **masked = pmc__mask_arguments(argv);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        ck_assert_str_eq(masked[i], cases[i][1] ?: cases[i][0]);
    ck_assert_ptr_null(masked[ARRAY_SIZE(cases)]);
    free(masked);
}
