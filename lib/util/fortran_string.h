/* Converts the string arguments of Fortran subroutines, which are padded with blanks and whose
 * lengths follow the last argument. */
#ifndef PMC_LIB_UTIL_FORTRAN_STRING_H
#define PMC_LIB_UTIL_FORTRAN_STRING_H

#include <pmcapi/region.h>
#include <string.h>

/* Compilers pass a length as int or as size_t. Reading an int is correct for both. */
typedef unsigned length_t;

/* One byte more than the longest name, so that a longer name is rejected and not truncated. */
constexpr length_t MAX_STRING_LENGTH = PMC_REGION_MAX_NAME + 1;

static inline const char *to_c_string(char copy[MAX_STRING_LENGTH + 1], const char *string,
                                      length_t length)
{
    static const char blanks[] = "        ";

    while (length >= sizeof blanks - 1 &&
           memcmp(string + length - (sizeof blanks - 1), blanks, sizeof blanks - 1) == 0)
        length -= (length_t)sizeof blanks - 1;
    while (length > 0 && string[length - 1] == ' ')
        length--;
    *(char *)mempcpy(copy, string, length < MAX_STRING_LENGTH ? length : MAX_STRING_LENGTH) = '\0';
    return copy;
}

#endif
