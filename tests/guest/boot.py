"""Starts QEMU, and relays the output and exit status of the guest's command."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import build
import debian
from machines import GuestUnavailable, Machine

Command = list[str | Path]

EXIT_GUEST_FAILURE = 125  # as in timeout(1) and env(1): the failure is not the command's
# norandmaps: the page faults of code and stack are then the same in every run.
KERNEL_ARGUMENTS = "panic=-1 oops=panic loglevel=4 cryptomgr.notests norandmaps"
# The mitigations that the emulated CPU models select would dominate the cost of a system call.
X86_PMU_KERNEL_ARGUMENTS = "mitigations=off nmi_watchdog=1"


def add_armv7_pmu_node(command: Command, device_tree: Path) -> Command:
    """QEMU emulates the PMU of a 32-bit CPU, but omits it from the device tree."""
    debian.capture_output(*command, "-M", f"dumpdtb={device_tree}", stderr=subprocess.DEVNULL)
    debian.capture_output("fdtput", "-pts", device_tree, "/pmu", "compatible", "arm,cortex-a15-pmu")
    debian.capture_output("fdtput", "-tx", device_tree, "/pmu", "interrupts", "1", "7", "f04")
    return ["-dtb", device_tree]


def get_tsc_arguments(machine: Machine, icount: str) -> str:
    """Tells an x86 guest the TSC frequency, which it fails to calibrate on a busy host.

    Without that frequency, its perf events count time in whole timer ticks.
    """
    if machine.architecture != "amd64":
        return ""
    if icount != "off":
        return "tsc=reliable tsc_early_khz=1000000"  # the TSC counts virtual nanoseconds
    # The guest reads the host's TSC, whose frequency in MHz is half the BogoMIPS value.
    bogomips = re.search(r"bogomips\s*: (\S+)", Path("/proc/cpuinfo").read_text())
    if os.uname().machine != "x86_64" or not bogomips:
        return ""
    return f"tsc=reliable tsc_early_khz={round(500 * float(bogomips[1]))}"


def prepare_emulator(machine: Machine, options: argparse.Namespace) -> Command:
    """Returns the start of QEMU's command line. Downloads and builds what that needs."""
    if not machine.has_pmu_plugin:
        if not shutil.which(machine.qemu):
            raise GuestUnavailable(f"{machine.qemu} is missing: install {machine.qemu_package}")
        # With a thread for each CPU, QEMU 7.2 can run stale code after the kernel patches itself.
        return [machine.qemu, "-accel", "tcg,thread=single"]
    root = debian.fetch_unstable_qemu()
    loader = next(root.glob("usr/lib/*-linux-*/ld-linux*"))
    # On a single thread, QEMU 11 passes the wrong CPU index to a plugin. -icount needs that mode.
    threading_mode = "multi" if options.icount == "off" else "single"
    return ["env", f"QEMU_MODULE_DIR={loader.parent}/qemu", loader, "--library-path", loader.parent,
            root / "usr/bin" / machine.qemu, "-L", root / "usr/share/qemu",
            "-L", root / "usr/share/seabios", "-accel", f"tcg,thread={threading_mode}",
            "-plugin", f"{build.build_pmu_plugin()},pmu={machine.name}"]


def get_qemu_command(machine: Machine, options: argparse.Namespace, initramfs: Path) -> Command:
    command = prepare_emulator(machine, options)
    command += ["-nodefaults", "-nic", "none", "-vga", "none", "-display", "none",
                "-serial", "stdio", "-no-reboot", "-M", machine.board,
                "-cpu", options.cpu or machine.cpu, "-smp", options.smp, "-m", options.memory,
                *options.qemu]
    if options.icount != "off":
        # sleep=off: the virtual clock of an idle guest advances to its next timer at once.
        command += ["-icount", f"shift={options.icount},sleep=off"]
    if machine.name == "armv7":
        command += add_armv7_pmu_node(command, initramfs.with_name("dtb"))
    kernel_arguments = [f"console={machine.console}", KERNEL_ARGUMENTS,
                        X86_PMU_KERNEL_ARGUMENTS if machine.has_pmu_plugin else "",
                        get_tsc_arguments(machine, options.icount), options.append]
    return command + ["-kernel", debian.fetch_boot_image(machine, options.kernel),
                      "-initrd", initramfs, "-append", " ".join(kernel_arguments)]


def read_cpu_seconds(pid: int) -> float:
    user_and_system_ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return sum(map(int, user_and_system_ticks)) / os.sysconf("SC_CLK_TCK")


def relay_output(qemu: subprocess.Popen[bytes],
                 options: argparse.Namespace) -> tuple[int | None, bytes]:
    """Returns the exit status that init reported, if any, and the suppressed boot messages."""
    boot_messages = b""
    has_started = False
    assert qemu.stdout
    for line in qemu.stdout:
        line = line.replace(b"\r", b"")
        exit_marker = re.search(rb"pmc-guest: exit (\d+)\n", line)
        if has_started or options.verbose:
            if options.times:
                sys.stdout.buffer.write(b"%6.2f " % read_cpu_seconds(qemu.pid))
            sys.stdout.buffer.write(line[:exit_marker.start()] if exit_marker else line)
            sys.stdout.buffer.flush()
        else:
            boot_messages += line
        if exit_marker:
            return int(exit_marker[1]), boot_messages
        has_started = has_started or line.endswith(b"pmc-guest: start\n")
    return None, boot_messages


def boot_guest(machine: Machine, options: argparse.Namespace, initramfs: Path) -> int:
    """Returns the exit status of the guest's command, or EXIT_GUEST_FAILURE."""
    with subprocess.Popen(get_qemu_command(machine, options, initramfs), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as qemu:
        timer = threading.Timer(options.timeout, qemu.kill)
        timer.start()
        try:
            status, boot_messages = relay_output(qemu, options)
            has_timed_out = not timer.is_alive()
        finally:
            timer.cancel()
            qemu.kill()
    if status is not None:
        return status
    sys.stderr.buffer.write(boot_messages)
    cause = (f"exceeded the timeout of {options.timeout} s" if has_timed_out
             else "stopped before its command finished")
    print(f"the {machine.name} guest {cause}", file=sys.stderr)
    return EXIT_GUEST_FAILURE
