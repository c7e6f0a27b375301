"""The first step: makes the machine's libraries usable, and finds the card under each driver."""

import os
import platform
import re
import shutil
import site
import sys
from functools import partial
from pathlib import Path

from card.session import Failed, Session, Skipped, Target

# Where containers, WSL2 and toolkits keep NVIDIA's libraries without telling the loader.
NVIDIA_FOLDERS = ["/usr/local/nvidia/lib64", "/usr/lib/wsl/lib", "/usr/local/cuda/lib64"]
NVIDIA_OPENCL = "libnvidia-opencl.so.1"
LOADER = """
import ctypes, sys
for name in sys.argv[1:]:
    try: ctypes.CDLL(name)
    except OSError: print(name)
"""


def missing_among(session: Session, names: list[str]) -> list[str]:
    return session.run(sys.executable, "-I", "-c", LOADER, *names).split()


def add_library_folder(session: Session, folder: Path) -> None:
    earlier = session.environment.get("LD_LIBRARY_PATH")
    session.environment["LD_LIBRARY_PATH"] = f"{earlier}:{folder}" if earlier else str(folder)


def supply_libraries(session: Session) -> None:
    """Only the missing ones, since an older library would break the machine's own programs."""
    folder = session.new_folder()
    names = missing_among(session, sorted(path.name for path in session.pack.glob("lib/*")))
    for name in names:
        (folder / name).symlink_to(session.pack / "lib" / name)
    add_library_folder(session, folder)
    if names:
        session.report.say(f"The pack supplied {', '.join(names)}.")


def find_nvidia_libraries(session: Session) -> None:
    folders = [Path(name) for name in NVIDIA_FOLDERS]
    folders += [path for root in site.getsitepackages() for path in Path(root).glob("nvidia/*/lib")]
    for names in [["libcuda.so.1"], ["libnvrtc.so.13", "libnvrtc.so.12"], [NVIDIA_OPENCL]]:
        found = [folder for folder in folders for name in names if (folder / name).exists()]
        if found and missing_among(session, names) == names:
            add_library_folder(session, found[0])
            session.report.say(f"{found[0]} had to be added to `LD_LIBRARY_PATH`.")


def register_opencl(session: Session) -> None:
    """Containers often have NVIDIA's library, but no file that registers it."""
    files = sorted(Path("/etc/OpenCL/vendors").glob("*.icd"))
    is_registered = any("nvidia" in path.read_text() for path in files)
    if is_registered or "OCL_ICD_VENDORS" in os.environ or missing_among(session, [NVIDIA_OPENCL]):
        return
    folder = session.new_folder()
    for path in files:
        shutil.copy(path, folder)
    (folder / "nvidia.icd").write_text(f"{NVIDIA_OPENCL}\n")
    session.environment["OCL_ICD_VENDORS"] = f"{folder}/"
    session.report.say(f"{NVIDIA_OPENCL} was not registered, so this run registered it for itself.")


def find_compiler(session: Session) -> None:
    named = os.environ.get("CC", "gcc").split()[0]
    session.has_compiler = bool(shutil.which(named))
    if not session.has_compiler:
        raise Skipped(f"there is no {named}, so only the pack's own executables can run")


def describe(session: Session) -> None:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    facts = [session.manifest["version"], platform.platform()]
    facts.append(f"{cores} cores of {models[0] if models else platform.machine()}")
    session.report.say("\n".join(f"- {fact}" for fact in facts))
    if shutil.which("nvidia-smi"):
        query = "--query-gpu=name,driver_version,memory.total,pcie.link.gen.max,power.limit"
        session.report.say(f"```\n{session.attempt('nvidia-smi', query, '--format=csv').output}```")
    session.report.say(f"```\n{session.run(session.millrace, '--devices')}```")


def try_target(session: Session, target: Target) -> None:
    """A driver that the machine lacks is skipped, but one that cannot run a kernel has failed."""
    done = session.attempt(session.pack / "bin" / "roofline", target.device, "0")
    if done.status == 1:
        raise Skipped(done.cause())
    if done.status:
        raise Failed(done.cause())
    kind, identity = done.output.strip().split(" ", 1)
    target.is_card = kind == "gpu" and "stand-in" not in identity
    if kind != "gpu":
        target.profile = target.profile or "generic-gpu"
    if not target.is_card:
        warning = f"`--device {target.device}` is no real card. Its figures say nothing about one."
        session.report.warnings.append(warning)
    session.report.say(f"`--device {target.device}` is {identity.replace('|', ', ')}.")
    session.targets.append(target)


def survey(session: Session) -> None:
    for task in [supply_libraries, find_nvidia_libraries, register_opencl, find_compiler, describe]:
        session.note(task.__name__.replace("_", " "), partial(task, session))
    profile = session.options.profile or session.manifest["profile"]
    for device in session.options.device or ["cuda", "opencl"]:
        session.note(device, partial(try_target, session, Target(device, profile)))
    if not session.targets:
        raise Failed("no driver has a device")
