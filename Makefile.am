# One non-recursive build. Each part of the project adds to these lists in its file under make/.
ACLOCAL_AMFLAGS = -I m4

# STRICT_CFLAGS is empty for users; ./dev test fills it with warnings as errors.
AM_CPPFLAGS = -include config.h -I$(srcdir)/include -I$(srcdir)/lib -I$(srcdir)/components \
	$(HWLOC_CFLAGS) $(JANSSON_CFLAGS)
BASE_CFLAGS = -std=gnu23 -pthread -Wall -Wextra -Wno-missing-field-initializers
AM_CFLAGS = $(BASE_CFLAGS) -fvisibility=hidden $(STRICT_CFLAGS)
AM_CXXFLAGS = -std=c++23 -Wall -Wextra

# A suite links the shared library as users do, or the objects if it needs internal calls.
SUITE_CFLAGS = $(BASE_CFLAGS) $(CHECK_CFLAGS) -I$(srcdir)/tests
SUITE_LIBS = tests/libsupport.la libpmcapi.la $(CHECK_LIBS)
INTERNAL_SUITE_LIBS = tests/libsupport.la libinternal.la $(CHECK_LIBS)

lib_LTLIBRARIES = libpmcapi.la
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
EXTRA_PROGRAMS =
include_HEADERS =
pkgconfig_DATA =
dist_man_MANS =
BUILT_SOURCES =
TESTS =
FUZZERS =
LINT_CPPFLAGS =

EXTRA_DIST = CHANGELOG.md LICENSE README.md
CLEANFILES =
INSTALL_DATA_HOOKS =
UNINSTALL_HOOKS =

# Script tests find the sources and the built programs through these.
AM_TESTS_ENVIRONMENT = export PMC_SRCDIR='$(abs_srcdir)' PMC_BUILDDIR='$(abs_builddir)';

include make/core.am
include make/tools.am
include make/avail.am
include make/event.am
include make/preset.am
include make/scope.am
include make/region.am
include make/report.am
include make/kmod.am
include make/profile.am
include make/papi.am
include make/mpi.am
include make/vendor.am
include make/likwid.am
include make/python.am
include make/sources.am
include make/roofline.am
include make/packages.am
include make/bench.am
include make/x86.am
include make/dist.am

install-data-hook: $(INSTALL_DATA_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)
