# lib/symbols needs libdw, zlib (for the CRC of .gnu_debuglink) and libstdc++ (for demangling).
AC_DEFUN([PMC_CHECK_PROFILE], [
PKG_CHECK_MODULES([DW], [libdw >= 0.170 libelf zlib], [have_dw=yes], [have_dw=no])
AC_CHECK_LIB([stdc++], [__cxa_demangle], [DW_LIBS="$DW_LIBS -lstdc++"], [have_dw=no])
AM_CONDITIONAL([HAVE_DW], [test "$have_dw" = yes])
PMC_SUMMARY([pmc_profile], [$have_dw], [libdw, zlib and libstdc++])
])
