# The PAPI and LIKWID layers have no dependencies beyond those of the library, so they are always built.
AC_DEFUN([PMC_CHECK_PAPI], [AC_CONFIG_FILES([pmcapi-papi.pc:lib/addons/papi/pmcapi-papi.pc.in
    lib/addons/papi/papi.pc pmcapi-likwid.pc:lib/addons/likwid/pmcapi-likwid.pc.in])])
