"""The emulated machines and their QEMU parameters."""

from dataclasses import dataclass, replace


class GuestUnavailable(Exception):
    """This host cannot provide the guest. It is a skip for users and a failure in CI."""


@dataclass(frozen=True)
class Machine:
    name: str
    architecture: str  # Debian's name
    triplet: str
    kernel_flavour: str  # suffix of Debian's linux-image package
    qemu: str
    qemu_package: str
    board: str
    cpu: str
    console: str
    icount: str = "off"  # default -icount shift, which makes QEMU count instructions
    extra_packages: tuple[str, ...] = ()  # in the sysroot, in addition to the common packages
    smp: str = "1"
    has_pmu_plugin: bool = False  # the plugin in pmu/ emulates the PMU that has this machine's name


X86_64 = Machine("x86-64", "amd64", "x86_64-linux-gnu", "amd64", "qemu-system-x86_64",
                 "qemu-system-x86", "pc", "max", "ttyS0")


def define_x86_pmu_machine(name: str, cpuid_properties: str, smp: str = "1") -> Machine:
    # With ERMS, Linux and glibc copy memory with REP MOVSB, which QEMU executes byte by byte.
    cpu = f"max,la57=off,erms=off,fsrm=off,{cpuid_properties}"
    return replace(X86_64, name=name, cpu=cpu, icount="0", smp=smp, has_pmu_plugin=True)


MACHINES = {
    machine.name: machine
    for machine in (
        Machine("arm64", "arm64", "aarch64-linux-gnu", "arm64", "qemu-system-aarch64",
                "qemu-system-arm", "virt", "cortex-a57", "ttyAMA0", "0",
                ("libpapi-dev", "papi-tools")),
        X86_64,
        Machine("armv7", "armhf", "arm-linux-gnueabihf", "armmp", "qemu-system-arm",
                "qemu-system-arm", "virt,highmem=off", "cortex-a15", "ttyAMA0", "0"),
        Machine("mips64", "mips64el", "mips64el-linux-gnuabi64", "5kc-malta",
                "qemu-system-mips64el", "qemu-system-mips", "malta", "MIPS64R2-generic", "ttyS0"),
        Machine("power", "ppc64el", "powerpc64le-linux-gnu", "powerpc64le", "qemu-system-ppc64",
                "qemu-system-ppc", "pseries", "power9", "hvc0", "0"),
        # Cascade Lake-SP, Zen 5 and Alder Lake.
        define_x86_pmu_machine("intel", "vendor=GenuineIntel,family=6,model=85,stepping=7"),
        define_x86_pmu_machine(
            "amd", "vendor=AuthenticAMD,family=26,model=2,stepping=1,xlevel=0x80000022"),
        define_x86_pmu_machine(
            "hybrid", "vendor=GenuineIntel,family=6,model=151,stepping=2,level=0x1a", smp="2"),
    )
}
