#!/usr/bin/env python3
"""The sources other than the CPU's counters, through the languages, regions and tools."""
import json
import os
import subprocess
import sys
import unittest

sys.path.append(os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "region"))
from fixture import (BUILD_DIRECTORY, ENV, LIBRARY_DIRECTORY, SANITIZER_ENABLED, RegionTestCase,  # noqa: E402
                     build_program, copy_tool, find_library, main, run_command, run_if, skip_unless_installed)

STAND_IN_DIRECTORY = os.path.join(BUILD_DIRECTORY, "tests", "sources", ".libs")
WITH_GPUS = {"LD_LIBRARY_PATH": f"{LIBRARY_DIRECTORY}:{STAND_IN_DIRECTORY}"}
MEBIBYTE = 1 << 20


def build(compiler, source, **options):
    return build_program(compiler, f"tests/sources/programs/{source}", "-pthread", **options)


class SourceTestCase(RegionTestCase):
    def run_pmc_stat(self, events, *command, **environment):
        """Returns a dictionary from event name to its object in the JSON output."""
        self.run_program(copy_tool("pmc_stat"), "--json", "-o", "stat.json", "-e", events, *command, **environment)
        return load_events("stat.json")


def load_events(path):
    with open(path, encoding="utf-8") as file:
        return {event["name"]: event for event in json.load(file)["events"]}


class Languages(SourceTestCase):
    def test_cxx(self):
        self.run_program(build("c++", "counter.cpp"))

    def test_fortran(self):
        find_library("pmcapi_fortran")
        self.run_program(build("gfortran", "counter.f90", libraries=("pmcapi_fortran", "pmcapi")))


class Regions(SourceTestCase):
    def test_counters_and_io_are_summed_over_threads(self):
        self.run_program(build("cc", "workload.c"), PMC_EVENTS="app::cells,io-read-bytes,io-write-bytes,task-clock")
        updates = [region["counts"] for path, region in self.load_regions().items() if path[-1] == "update"]
        self.assertEqual(sum(counts["app::cells"] for counts in updates), 1000)
        self.assertEqual(sum(counts["io-write-bytes"] for counts in updates), 600)
        self.assertEqual(sum(counts["io-read-bytes"] for counts in updates), 20000)

    def test_a_counter_alone_is_counted_on_the_fast_path(self):
        self.run_program(build("cc", "workload.c"), PMC_EVENTS="app::cells")
        main_region = self.load_regions()["main", ]
        self.assertEqual(main_region["counts"]["app::cells"], 500)
        self.assertEqual(main_region["self_counts"]["app::cells"], 0)

    @run_if(not SANITIZER_ENABLED)
    def test_a_gauge_is_the_highest_value_at_a_marker(self):
        self.run_program(build("cc", "workload.c"), PMC_EVENTS="rss-bytes")
        regions = self.load_regions()
        self.assertAlmostEqual(regions["allocate", ]["counts"]["rss-bytes"], 68 * MEBIBYTE, delta=10 * MEBIBYTE)
        self.assertLess(regions["main", ]["counts"]["rss-bytes"], 20 * MEBIBYTE)

    def test_many_short_calls_of_a_slow_sensor_are_an_estimate(self):
        self.run_program(build("cc", "sensors.c"), PMC_EVENTS="energy-gpu,gpu::power,gpu::temperature",
                         CUDA_VISIBLE_DEVICES="0,1", **WITH_GPUS)
        regions = self.load_regions()
        for region in regions.values():
            self.assertAlmostEqual(region["counts"]["energy-gpu"] / region["wall_ns"], 2200, delta=700)
            self.assertEqual(region["counts"]["gpu::power"], 2200000)
            self.assertEqual(region["counts"]["gpu::temperature"], 41000)
        short = regions["long", "short"]
        if short["wall_ns"] / short["calls"] < 1e9:
            self.assertEqual(short["status"]["energy-gpu"], "estimated")

    def test_a_gpu_that_ranks_share_counts_once(self):
        for rank, selection in enumerate(("0,1", "2,1")):
            self.run_program(build("cc", "workload.c"), PMC_EVENTS="gpu::power", PMC_OUTPUT="%r.json", PMC_RUN_ID="job",
                             CUDA_VISIBLE_DEVICES=selection, PMI_RANK=str(rank), PMI_SIZE="2", **WITH_GPUS)
        self.assertEqual(self.load_regions("0.json", "1.json")["main", ]["counts"]["gpu::power"], 22200000)


class Tools(SourceTestCase):
    def test_pmc_stat_counts_the_counters_of_descendants(self):
        program = build("cc", "workload.c")
        events = self.run_pmc_stat("app::absent,app::cells", "sh", "-c", f"{program} 2 & {program} 1; wait")
        self.assertEqual(events["app::cells"]["value"], 2003)
        self.assertEqual(events["app::cells"]["status"], "exact")
        self.assertEqual(events["app::absent"]["value"], 0)

    @run_if(not SANITIZER_ENABLED)
    def test_the_blocks_of_exited_commands_are_reused(self):
        events = self.run_pmc_stat("app::cells", build("cc", "adders.c"))
        self.assertEqual((events["app::cells"]["value"], events["app::cells"]["status"]), (4200, "exact"))

    def test_a_stale_segment_variable_is_ignored(self):
        with open("file", "w", encoding="utf-8") as file:
            file.write("contents")
        for value in "", "1:file", "1:/nonexistent":
            self.run_program(build("c++", "counter.cpp"), PMC_COUNTER_SEGMENT=value)
        self.assertEqual(os.path.getsize("file"), len("contents"))

    def test_pmc_stat_counts_io_and_gpus(self):
        events = self.run_pmc_stat("io-write-bytes,gpu::power:device=1", "sh", "-c",
                                   "printf %7000s '' >/dev/null", **WITH_GPUS)
        self.assertEqual(events["io-write-bytes"]["value"], 7000)
        self.assertEqual(events["gpu::power:device=1"]["value"], 2000000)

    def test_pmc_avail_lists_the_sources(self):
        listing = self.run_program(copy_tool("pmc_avail"), "--all", **WITH_GPUS).stdout
        for name in ("io-read-bytes", "net-rx-bytes", "infiniband-tx-bytes", "rss-bytes", "cpu-frequency",
                     "cpu-temperature", "energy-gpu"):
            self.assertRegex(listing, f"(?m)^ *{name}\\b")


# Two network namespaces, joined by a veth pair, are the hosts. With no IPv6 and fixed neighbours,
# the link carries only the datagrams. The pair disappears with either namespace, so the receiver
# stays until the sender has read its counters.
TWO_HOSTS = """
set -e
ip link add name first address 02:00:00:00:00:01 type veth peer name second address 02:00:00:00:00:02
unshare --net sh -ec '
    echo $$ >receiver; read -r _ <moved
    ip link set second addrgenmode none || true
    ip address add 10.0.0.2/24 dev second; ip link set second up
    "$1" --json -o receiver.json -e net-rx-bytes,net-tx-bytes "$2" -c "$3" receive
    read -r _ <sent' - "$@" &
read -r receiver <receiver
ip link set second netns "$receiver"; echo >moved
ip link set first addrgenmode none || true
ip address add 10.0.0.1/24 dev first; ip link set first up
ip neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev first
read -r _ <listening
until ip link show first | grep -q 'state UP'; do sleep 0.05; done
"$1" --json -o sender.json -e net-rx-bytes,net-tx-bytes,net::first:tx-packets "$2" -c "$3" send
echo >sent
wait $!
"""
DATAGRAMS = """
import socket, sys
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.settimeout(60)
if sys.argv[1] == "receive":
    udp.bind(("10.0.0.2", 5000))
    with open("listening", "w") as fifo:
        print(file=fifo)
for _ in range(20):
    udp.recv(1000) if sys.argv[1] == "receive" else udp.sendto(bytes(1000), ("10.0.0.2", 5000))
"""
UNSHARE = "unshare", "--map-root-user", "--net"


class Network(SourceTestCase):
    def test_traffic_between_two_hosts(self):
        skip_unless_installed("unshare", "ip")
        if subprocess.run([*UNSHARE, "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
            raise unittest.SkipTest("cannot create a network namespace with a veth pair")
        for fifo in "receiver", "moved", "listening", "sent":
            os.mkfifo(fifo)
        run_command(*UNSHARE, "sh", "-c", TWO_HOSTS, "-", copy_tool("pmc_stat"), sys.executable, DATAGRAMS, env=ENV)
        sender, receiver = load_events("sender.json"), load_events("receiver.json")
        frame_bytes = 14 + 20 + 8 + 1000  # with the Ethernet, IP and UDP headers
        self.assertEqual([event["value"] for event in sender.values()], [0, 20 * frame_bytes, 20])
        self.assertEqual([event["value"] for event in receiver.values()], [20 * frame_bytes, 0])


main()
