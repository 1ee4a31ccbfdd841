# LLVM installs omp-tools.h among Clang's builtin headers, which GCC must search after its own.
AC_DEFUN([PMC_CHECK_OMPT], [
have_ompt=no
for pmc_directory in "" "$(clang-22 -print-resource-dir 2>/dev/null)/include" \
        "$(clang -print-resource-dir 2>/dev/null)/include" \
        /usr/lib/llvm-*/lib/clang/*/include; do
    test "$pmc_add_ons" = yes || break
    OMPT_CFLAGS=${pmc_directory:+-idirafter $pmc_directory}
    pmc_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $OMPT_CFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <omp-tools.h>], [return ompt_parallel_league;])],
                      [have_ompt=yes])
    CPPFLAGS=$pmc_saved_cppflags
    test "$have_ompt" = no || break
done
AC_SUBST([OMPT_CFLAGS])
AM_CONDITIONAL([HAVE_OMPT], [test "$have_ompt" = yes])
])

AC_DEFUN([PMC_CHECK_FORTRAN], [
have_fortran=no
AS_IF([test "${FC:-no}" != no], [
    AC_LANG_PUSH([Fortran])
    ac_ext=f90
    AC_LINK_IFELSE([AC_LANG_PROGRAM([], [
        use, intrinsic :: iso_c_binding
        character(:), allocatable :: text
        integer, pointer, contiguous :: values(:)])], [have_fortran=yes])
    AC_LANG_POP([Fortran])
])
AM_CONDITIONAL([HAVE_FORTRAN], [test "$have_fortran" = yes])
])

AC_DEFUN([PMC_CHECK_ADD_ONS], [
# The add-ons interpose on other shared libraries, so they need a native, shared build.
pmc_add_ons=no
AS_IF([test "$cross_compiling" = no && test "$enable_shared" = yes], [pmc_add_ons=yes])
AM_CONDITIONAL([HAVE_ADD_ONS], [test "$pmc_add_ons" = yes])

PMC_CHECK_OMPT
PMC_SUMMARY([OpenMP add-on, libgomp], [$pmc_add_ons], [a native, shared build])
PMC_SUMMARY([OpenMP add-on, OMPT], [$have_ompt], [omp-tools.h from libomp, and a native build])
])

# Libtool's hook in AC_PROG_FC works only outside any AC_DEFUN, but aclocal finds only those.
AC_DEFUN([PMC_CHECK_REGION])
m4_define([PMC_CHECK_REGION], [
PMC_CHECK_ADD_ONS
AS_IF([test "$cross_compiling" = yes || test "$FC" = false], [FC=no])
AC_PROG_FC
PMC_CHECK_FORTRAN
PMC_SUMMARY([Fortran module], [$have_fortran], [a Fortran 2008 compiler, and a native build])
])
