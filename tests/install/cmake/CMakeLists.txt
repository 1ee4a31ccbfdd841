# The versions and components of the CMake package. app uses no symbol of its add-on.
cmake_minimum_required(VERSION 4.4)
project(components C)

function(expect_found expected)
  find_package(pmcapi ${ARGN} CONFIG QUIET)
  if((expected AND NOT pmcapi_FOUND) OR (pmcapi_FOUND AND NOT expected))
    message(FATAL_ERROR "find_package(pmcapi ${ARGN}): expected ${expected}, got ${pmcapi_FOUND}")
  endif()
endfunction()

find_package(pmcapi CONFIG REQUIRED COMPONENTS omp papi)
expect_found(TRUE 0.1)
expect_found(TRUE ${pmcapi_VERSION} EXACT)
expect_found(TRUE 0.1...${pmcapi_VERSION})
expect_found(FALSE 0.0...<${pmcapi_VERSION})
expect_found(FALSE 99)
expect_found(TRUE OPTIONAL_COMPONENTS unknown)
expect_found(FALSE COMPONENTS unknown)

add_executable(app ../app.c)
target_link_options(app PRIVATE LINKER:--as-needed)
target_link_libraries(app PRIVATE pmcapi::omp)

# Only pmcapi's papi.h has papi_machine.h beside it.
file(WRITE "${PROJECT_BINARY_DIR}/papi.c" "#include <papi.h>
#include <papi_machine.h>
int main(void) { return PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT; }
")
add_executable(papi "${PROJECT_BINARY_DIR}/papi.c")
target_link_libraries(papi PRIVATE pmcapi::papi)
