AC_INIT([pmcapi], [0.2.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Wno-portability tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_USE_SYSTEM_EXTENSIONS
PMC_CHECK_COMPILER
AM_PROG_AR
LT_INIT([pic-only])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_CHECK_LIB([pfm], [pfm_initialize], [AC_SUBST([PFM_LIBS], [-lpfm])],
             [AC_MSG_ERROR([libpfm4 is missing (Debian: libpfm4-dev)])])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])

PKG_CHECK_MODULES([CHECK], [check >= 0.13], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
PMC_SUMMARY([test suites], [$have_check], [Check])

PMC_CHECK_PROFILE
PMC_CHECK_REGION
PMC_CHECK_MPI
PMC_CHECK_VENDOR
PMC_CHECK_SOURCES
PMC_CHECK_PYTHON
PMC_CHECK_PAPI
PMC_CHECK_KMOD

AC_CONFIG_FILES([Makefile pmcapi.pc:lib/pmcapi.pc.in])
AC_OUTPUT
AS_ECHO(["$pmc_summary"])
