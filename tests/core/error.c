#include "support/support.h"

TEST(every_error_code_has_a_distinct_message)
{
    for (int code = PMC_OK; code >= PMC_ESYSTEM; code--)
        for (int other = code - 1; other >= PMC_ESYSTEM - 1; other--)
            ck_assert_str_ne(pmc_strerror(code), pmc_strerror(other));
}

TEST(statuses_have_their_documented_names)
{
    ck_assert_str_eq(pmc_status_name(PMC_EXACT), "exact");
    ck_assert_str_eq(pmc_status_name(PMC_ESTIMATED), "estimated");
    ck_assert_str_eq(pmc_status_name(PMC_SIMULATED), "simulated");
    ck_assert_str_eq(pmc_status_name(PMC_NOT_COUNTED), "not-counted");
}
