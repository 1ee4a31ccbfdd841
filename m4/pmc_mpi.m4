# PMC_FIND_MPI(NAME, WRAPPERS, MACRO): sets NAME_CFLAGS, NAME_LIBS and the conditional HAVE_NAME
# from the first compiler wrapper that has MPI 3 and whose mpi.h defines MACRO.
AC_DEFUN([PMC_FIND_MPI], [
have_$1=no
for pmc_wrapper in $2; do
    test "$pmc_add_ons" = yes && test "$MPICC" != no || break
    pmc_command=$($pmc_wrapper -show 2>/dev/null) || continue
    $1_CFLAGS= $1_LIBS=
    for pmc_argument in $pmc_command; do
        case $pmc_argument in
        (-I*) $1_CFLAGS="$$1_CFLAGS -isystem $(expr "x$pmc_argument" : 'x-I\(.*\)')" ;;
        (-L* | -l* | -Wl,-rpath* | -Wl,/*) $1_LIBS="$$1_LIBS $pmc_argument" ;;
        esac
    done
    pmc_saved_cppflags=$CPPFLAGS pmc_saved_libs=$LIBS
    CPPFLAGS="$CPPFLAGS $$1_CFLAGS" LIBS="$$1_LIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <mpi.h>], [return PMPI_Ibarrier(MPI_COMM_WORLD, 0) + $3;])],
                   [have_$1=yes])
    CPPFLAGS=$pmc_saved_cppflags LIBS=$pmc_saved_libs
    test "$have_$1" = no || break
done
AC_SUBST([$1_CFLAGS])
AC_SUBST([$1_LIBS])
AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])
])

# It follows PMC_CHECK_REGION, which sets pmc_add_ons.
AC_DEFUN([PMC_CHECK_MPI], [
AC_ARG_VAR([MPICC], [the MPI compiler wrapper that libpmcapi_mpi is built for, or "no" for no MPI])
PMC_FIND_MPI([MPI], ["${MPICC:-mpicc}"], [MPI_VERSION])
PMC_FIND_MPI([MPICH], [mpicc.mpich "${MPICC:-mpicc}"], [MPICH_NUMVERSION])
PMC_FIND_MPI([OPENMPI], [mpicc.openmpi "${MPICC:-mpicc}"], [OPEN_MPI])
PMC_SUMMARY([MPI add-on], [$have_MPI], [mpicc or MPICC, and a native build])
PMC_SUMMARY([MPI add-on, MPICH], [$have_MPICH], [MPICH, and a native build])
PMC_SUMMARY([MPI add-on, Open MPI], [$have_OPENMPI], [Open MPI, and a native build])
])
