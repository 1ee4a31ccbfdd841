"""The cost that the MPI add-on adds to a call, compared with a region and with the Caliper under CALIPER_PREFIX,
which must be built for Open MPI; and the messages of the merge, counted by Open MPI's monitoring component."""
import glob
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE_DIRECTORY, BUILD_DIRECTORY = os.environ["PMC_SRCDIR"], os.environ["PMC_BUILDDIR"]
LIBRARY_DIRECTORY = os.path.join(BUILD_DIRECTORY, ".libs")
CALIPER_PREFIX = os.environ.get("CALIPER_PREFIX")
RANKS_PER_HOST = 8
HOST_SCRIPT = f'hostname host$((OMPI_COMM_WORLD_RANK / {RANKS_PER_HOST})) && exec "$@"'

os.chdir(sys.argv[1])
os.environ.update(LD_LIBRARY_PATH=LIBRARY_DIRECTORY, PMC_OUTPUT="run.json", UCX_TLS="self,sm",
                  OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_btl="self,vader",
                  OMPI_MCA_pml="ob1", OMPI_MCA_oob_tcp_if_include="lo", OMPI_MCA_plm="isolated")
LAUNCHERS = {"mpich": ("mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost", "-localhost", "localhost"),
             "openmpi": ("mpiexec.openmpi", "--oversubscribe", "--bind-to", "none")}


def run_command(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def build_program(family: str, source: str, *flags: str) -> None:
    run_command(f"mpicc.{family}", "-std=gnu23", "-O2", "-D_GNU_SOURCE", "-o", "app",
                f"{SOURCE_DIRECTORY}/tests/bench/{source}", *flags)


def measure_ns(family: str, *prefix: str) -> dict[str, float]:
    runs = [dict(line.split("\t") for line in run_command(*LAUNCHERS[family], "-n", "1", *prefix, "./app").splitlines()
                 if "\t" in line) for _ in range(3)]
    return {label: min(float(run[label]) for run in runs) for label in runs[0]}


def measure_calls(family: str, events: str) -> None:
    build_program(family, "mpi.c")
    plain = measure_ns(family)
    wrapped = measure_ns(family, f"{LIBRARY_DIRECTORY}/pmc_run", *(("-e", events) if events else ()))
    caliper = CALIPER_PREFIX and family == "openmpi" and measure_ns(
        family, "env", f"LD_PRELOAD={CALIPER_PREFIX}/lib/libcaliper.so", "CALI_CONFIG=runtime-report,profile.mpi")
    print(f"{family}, {events or 'default events'}: ns added to each call; a region takes {wrapped['region']:.1f}")
    for label, plain_ns in plain.items():
        added_ns = wrapped[label] - plain_ns
        ratio = added_ns / wrapped["region"]
        line = f"  {label:38} {added_ns:7.1f} {ratio:5.2f} regions, 1.3 {'met' if ratio <= 1.3 else 'MISSED'}"
        if caliper:
            caliper_ns = caliper[label] - plain_ns
            line += f"; Caliper {caliper_ns:7.1f}, 3x {'met' if caliper_ns >= 3 * added_ns else 'MISSED'}"
        print(line, flush=True)


def count_messages(rank_count: int, region_count: int, *prefix: str) -> dict[tuple[int, int], int]:
    """Returns the number of messages by sender and receiver, including those of MPI's collectives."""
    shutil.rmtree("counts", ignore_errors=True)
    os.mkdir("counts")
    run_command(*LAUNCHERS["openmpi"], "--mca", "pml", "ob1,monitoring", "--mca", "pml_monitoring_enable", "1",
                "--mca", "pml_monitoring_enable_output", "3", "--mca", "pml_monitoring_filename", "counts/rank",
                "-n", str(rank_count), "unshare", "--uts", "sh", "-c", HOST_SCRIPT, "-", *prefix, "./app",
                str(region_count), "1")
    rows = [line.split() for path in glob.glob("counts/*") for line in Path(path).read_text("ascii").splitlines()]
    return {(int(row[1]), int(row[2])): int(row[5]) for row in rows if row[:1] == ["E"]}


def measure_merge() -> None:
    build_program("openmpi", "region_program.c", "-DWITH_MPI", f"-I{SOURCE_DIRECTORY}/include",
                  f"-L{LIBRARY_DIRECTORY}", "-lpmcapi")
    print(f"{'ranks':>6} {'hosts':>6} {'regions':>8} {'report bytes':>13} {'messages':>9} {'pairs':>6} "
          f"{'most received by a rank':>24}")
    for rank_count, region_count in (8, 100), (16, 100), (32, 100), (32, 1000):
        counts = count_messages(rank_count, region_count, f"{LIBRARY_DIRECTORY}/pmc_run")
        report = json.loads(Path("run.json").read_bytes())
        max_received = max(sum(count for (_, receiver), count in counts.items() if receiver == rank)
                           for rank in range(rank_count))
        print(f"{rank_count:6} {len({process['host'] for process in report['processes']}):6} {region_count:8} "
              f"{os.path.getsize('run.json'):13,} {sum(counts.values()):9} {len(counts):6} {max_received:24}",
              flush=True)


for mpi_family in LAUNCHERS:
    if os.path.exists(f"{LIBRARY_DIRECTORY}/libpmcapi_mpi_{mpi_family}.so") and shutil.which(f"mpicc.{mpi_family}"):
        measure_calls(mpi_family, "")
        if mpi_family == "openmpi" and os.geteuid() == 0:
            measure_merge()
    else:
        print(f"no {mpi_family}")
