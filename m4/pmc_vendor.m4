# Vendor event tables, imported from Linux.
AC_DEFUN([PMC_CHECK_VENDOR], [
AC_ARG_WITH([pmu-events],
  [AS_HELP_STRING([--with-pmu-events=PATH],
    [install perf's vendor events and metrics for all users, from a Linux source tree, its tarball
     or its tools/perf/pmu-events directory])],
  [], [with_pmu_events=no])
have_pmu_events=no
AS_IF([test "$with_pmu_events" != no], [
  AS_IF([test ! -r "$with_pmu_events"],
    [AC_MSG_ERROR([--with-pmu-events=PATH: cannot read '$with_pmu_events'])])
  AS_IF([test "$cross_compiling" = yes],
    [AC_MSG_ERROR([--with-pmu-events runs pmc_avail, which a cross build cannot; run
PMC_EVENT_DIR=DATADIR/pmcapi pmc_avail --import PATH on any machine instead])])
  have_pmu_events=yes])
AC_SUBST([PMU_EVENTS], ["$with_pmu_events"])
AM_CONDITIONAL([HAVE_PMU_EVENTS], [test "$have_pmu_events" = yes])
PMC_SUMMARY([vendor tables], [$have_pmu_events], [--with-pmu-events=PATH, or pmc_avail --import])
])
