# PMC_SUMMARY(FEATURE, yes|no, REQUIREMENTS): adds a line to the summary that configure prints.
AC_DEFUN([PMC_SUMMARY], [
AS_IF([test "$2" = no], [pmc_state="no (needs $3)"], [pmc_state="$2"])
pmc_summary="$pmc_summary
$(printf '  %-24s %s' "$1:" "$pmc_state")"
])
