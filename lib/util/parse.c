#include "util/parse.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>

const char *pmc__parse_uint64(const char *string, uint64_t *number)
{
    bool is_hexadecimal = string[0] == '0' && (string[1] == 'x' || string[1] == 'X');
    char *end;

    if (!isdigit((unsigned char)string[0]))
        return nullptr;
    errno = 0;
    *number = strtoull(string, &end, is_hexadecimal ? 16 : 10);
    return errno ? nullptr : end;
}

bool pmc__parse_double(const char *string, char **end, double *number)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);

    if (!c_locale)
        return false;
    *number = strtod_l(string, end, c_locale);
    freelocale(c_locale);
    return true;
}
