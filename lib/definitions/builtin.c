/* ccache 4.7 does not track embedded files. Mentioning __TIME__ disables its direct mode here. */
#include "definitions/builtin.h"

const char pmc__built_in_definitions[] = {
#embed "builtin.pmc"
};
const size_t pmc__built_in_definitions_size = sizeof pmc__built_in_definitions;
