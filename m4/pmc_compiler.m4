# The sources use C23 features, such as #embed and constexpr, that older compilers lack.
AC_DEFUN([PMC_CHECK_COMPILER], [
AC_MSG_CHECKING([whether $CC is at least GCC 16 or Clang 22])
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include "$srcdir/scripts/compiler_version.h"]])],
    [AC_MSG_RESULT([yes])], [
    AC_MSG_RESULT([no])
    AC_MSG_ERROR([pmcapi is written in C23 and needs GCC 16 or Clang 22, but CC=$CC is older.
Select a newer compiler, as in CC=clang-22 CXX=clang++-22 (Debian: apt install clang-22).])])
])
