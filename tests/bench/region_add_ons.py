"""The cost that the OpenMP add-on adds to a parallel region and a task, compared with explicit PAPI calls;
and the time of MPI jobs that end with one merged report, compared with PAPI and its merge script."""
import os
import shutil
import subprocess
import sys
import time

SOURCE_DIRECTORY, BUILD_DIRECTORY = os.environ["PMC_SRCDIR"], os.environ["PMC_BUILDDIR"]
LIBRARY_DIRECTORY = os.path.join(BUILD_DIRECTORY, ".libs")
PREFIX = os.environ.get("PAPI_PREFIX") or "/usr"
PMCAPI_FLAGS = f"-I{SOURCE_DIRECTORY}/include", f"-L{LIBRARY_DIRECTORY}", "-lpmcapi"
PAPI_FLAGS = "-DWITH_PAPI", f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lpapi"
PAPI_MERGE_SCRIPT = os.path.join(PREFIX, "bin", "papi_hl_output_writer.py")

os.chdir(sys.argv[1])
os.environ.update(LD_LIBRARY_PATH=LIBRARY_DIRECTORY, PMC_OUTPUT="out/", PAPI_OUTPUT_DIRECTORY="out", UCX_TLS="self,sm")


def build_program(program, compiler, source, *flags):
    """False if the compiler, its runtime or the add-on is missing."""
    return shutil.which(compiler) and subprocess.run(
        [compiler, "-std=gnu23", "-O2", "-g", "-o", program, f"{SOURCE_DIRECTORY}/tests/bench/{source}", *flags],
        check=False).returncode == 0


def run_command(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def print_header(unit, baseline):
    print(f"{unit:52} {baseline:>10} {'pmcapi':>10} {'PAPI':>10} {'ratio':>8}  target")


def print_row(label, baseline, pmcapi, papi):
    ratio = f"{papi / pmcapi:7.1f}x" if pmcapi > 0 else f"{'-':>8}"
    print(f"{label:52} {baseline:10.1f} {pmcapi:10.1f} {papi:10.1f} {ratio}  2x",
          "met" if papi >= 2 * pmcapi else "MISSED", flush=True)


def measure_openmp(compiler):
    add_on = os.path.join(LIBRARY_DIRECTORY, "libpmcapi_omp.so")
    if not (os.path.exists(add_on) and build_program("pmcapi", compiler, "region_openmp.c", "-fopenmp", *PMCAPI_FLAGS)
            and build_program("papi", compiler, "region_openmp.c", "-fopenmp", *PAPI_FLAGS)):
        print(f"no OpenMP with {compiler}")
        return
    print_header(f"OpenMP with {compiler}: ns, and what is added to them", "unmarked")
    for threads, depth in (1, 1), (2, 1), (2, 10):
        commands = ["./pmcapi"], ["env", f"LD_PRELOAD={add_on}", "./pmcapi"], ["./papi"]
        runs = [[run_command(*command, str(threads), str(depth)).split() for command in commands] for _ in range(5)]
        # Two threads contend for the queue of tasks, whose cost then varies a hundredfold, marked or not.
        for column, label in enumerate(["parallel region"] + ["task"] * (threads == 1)):
            baseline, pmcapi, papi = (min(float(run[i][column]) for run in runs) for i in range(3))
            print_row(f"{label}, team of {threads}, depth {depth}", baseline, pmcapi - baseline, papi - baseline)


def measure_barrier(compiler):
    add_on = os.path.join(LIBRARY_DIRECTORY, "libpmcapi_omp.so")
    if not (os.path.exists(add_on) and build_program("barrier", compiler, "region_barrier.c", "-fopenmp",
                                                     *PMCAPI_FLAGS)):
        return
    runs = [run_command("./barrier").split() + run_command("env", f"LD_PRELOAD={add_on}", "./barrier").split()
            for _ in range(9)]
    baseline, in_region, marked, _ = (min(map(float, column)) for column in zip(*runs))
    region = in_region - baseline
    ratio = (marked - baseline) / region
    print(f"a barrier of {baseline:.1f} ns gains {marked - baseline:.1f} ns, {ratio:.2f} regions of {region:.1f} ns",
          " <= 1.3", "met" if ratio <= 1.3 else "MISSED", flush=True)


def measure_job_ms(ranks, regions, *command, merge_command=None):
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    begin = time.perf_counter()
    run_command("mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost", "-localhost", "localhost",
                "-n", str(ranks), *command, str(regions), "1")
    if merge_command:
        run_command(*merge_command)
    else:
        assert len(os.listdir("out")) == (regions > 0), "the ranks did not merge"
    return (time.perf_counter() - begin) * 1000


def measure_mpi():
    if not (os.path.exists(PAPI_MERGE_SCRIPT)
            and build_program("papi", "mpicc.mpich", "region_program.c", "-DWITH_MPI", *PAPI_FLAGS)
            and build_program("pmcapi", "mpicc.mpich", "region_program.c", "-DWITH_MPI", f"-L{LIBRARY_DIRECTORY}",
                              "-lpmcapi_mpi_mpich", *PMCAPI_FLAGS)):
        print("no MPICH, or no papi_hl_output_writer.py")
        return
    merge = (sys.executable, PAPI_MERGE_SCRIPT, "--source_dir", "out/papi_hl_output", "--format", "json",
             "--type", "summary")
    print_header("MPI jobs with a merged report: ms, and what is added", "no regions")
    for ranks, regions in (2, 100), (2, 1000), (2, 10000), (20, 100), (20, 1000):
        runs = [(measure_job_ms(ranks, 0, "./papi"), measure_job_ms(ranks, regions, "./pmcapi"),
                 measure_job_ms(ranks, regions, "./papi", merge_command=merge)) for _ in range(3)]
        baseline, pmcapi, papi = map(min, zip(*runs))
        print_row(f"{ranks} ranks of {regions:,} regions", baseline, pmcapi - baseline, papi - baseline)


for name in "gcc", "clang-22":
    measure_openmp(name)
    measure_barrier(name)
    print()
measure_mpi()
