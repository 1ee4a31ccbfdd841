/* For wrappers.c: checks functions.h against mpi.h and defines its wrappers, for one count type. */

#define HANDLE(type) type
#define ACTION CHECK_PROTOTYPE
#include "functions.h"
#undef HANDLE
#undef ACTION

#define HANDLE(type) mpi_handle
#define ACTION DEFINE_WRAPPERS
#include "functions.h"
#undef HANDLE
#undef ACTION

#undef LARGE_COUNT
#undef COUNTED_NAME
#undef COUNT_TYPE
#undef DISPLACEMENT_TYPE
#undef COUNTS_MEMBER
