# The Python module uses the stable ABI of 3.11, so one build serves that and every later version.
AC_DEFUN([PMC_CHECK_PYTHON], [
AC_ARG_VAR([PYTHON], [the Python interpreter that the module is installed for, or "no" for no module])
AC_ARG_WITH([python-dir],
    [AS_HELP_STRING([--with-python-dir=DIR],
                    [install the Python package in DIR @<:@PYTHON's directory under the prefix@:>@])])
# AC_PATH_PROG would replace any value that is not an absolute path.
AS_IF([test -z "$PYTHON"], [AC_PATH_PROG([PYTHON], [python3], [no])])

AC_MSG_CHECKING([for the headers of Python 3.11 or later])
have_python=no
AS_IF([test "$PYTHON" != no && test "$cross_compiling" = no && test "$enable_shared" = yes &&
       pmc_directory=$("$PYTHON" "$srcdir/lib/addons/python/paths.py" include 2>&AS_MESSAGE_LOG_FD)], [
    AC_SUBST([PYTHON_CFLAGS], ["-isystem $pmc_directory"])
    pmc_saved_cppflags=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $PYTHON_CFLAGS -DPy_LIMITED_API=0x030B0000"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([#include <Python.h>], [return !Py_Version;])], [have_python=yes])
    CPPFLAGS=$pmc_saved_cppflags
])
AC_MSG_RESULT([$have_python])

AS_IF([test "$have_python" = yes && test -z "$with_python_dir"], [
    pmc_prefix=$exec_prefix
    test "$pmc_prefix" != NONE || pmc_prefix=$prefix
    test "$pmc_prefix" != NONE || pmc_prefix=$ac_default_prefix
    with_python_dir='${exec_prefix}'/$("$PYTHON" "$srcdir/lib/addons/python/paths.py" packages "$pmc_prefix")
])
AC_SUBST([pythonpackagedir], [$with_python_dir/pmcapi])
AM_CONDITIONAL([HAVE_PYTHON], [test "$have_python" = yes])
PMC_SUMMARY([Python module], [$have_python], [the headers of Python 3.11 or later, and a native, shared build])
])
