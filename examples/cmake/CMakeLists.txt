# Finds the installed library through its CMake package.
#   cmake -S examples/cmake -B build/example -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build/example && build/example/count
cmake_minimum_required(VERSION 4.4)
project(count C)

find_package(pmcapi CONFIG REQUIRED)

add_executable(count count.c)
target_link_libraries(count PRIVATE pmcapi::pmcapi)
