# The kernel's interfaces change, so only a build shows whether the headers are compatible.
AC_DEFUN([PMC_CHECK_KMOD], [
AC_ARG_WITH([kernel-headers],
    [AS_HELP_STRING([--with-kernel-headers=DIR],
                    [build pmcapi.ko against these @<:@those of the running kernel@:>@])],
    [pmc_module_requested=$withval], [pmc_module_requested=no; with_kernel_headers=yes])
AS_IF([test "$with_kernel_headers" = yes && test "$cross_compiling" = no],
      [with_kernel_headers=/lib/modules/$(uname -r)/build])

AC_MSG_CHECKING([whether the kernel module builds])
have_module=no
AS_IF([test -f "$with_kernel_headers/Makefile"], [
    AC_SUBST([KERNEL_HEADERS], [$(cd "$with_kernel_headers" && pwd)])
    "$srcdir/scripts/build-module" "$KERNEL_HEADERS" conftest.module >&AS_MESSAGE_LOG_FD 2>&1 &&
        have_module=yes
    rm -rf conftest.module
])
AC_MSG_RESULT([$have_module])
AS_IF([test "$have_module" = no && test "$pmc_module_requested" != no],
      [AC_MSG_ERROR([pmcapi.ko does not build against "$with_kernel_headers"; see config.log])])
AM_CONDITIONAL([HAVE_MODULE], [test "$have_module" = yes])
PMC_SUMMARY([kernel module], [$have_module], [kernel headers that it builds against])
])
