"""The steps that look for wrong answers and wrong accesses."""

import re
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from card.executables import Executable, station
from card.session import Failed, Session, Skipped, Target
from card.steer import write_script, write_steering

# The interpreter is slow, so these samples get fewer iterations.
COUNTS = {"samples/fm": 20, "samples/fir": 20, "samples/hopper": 20}
SANITIZED = ["bench/fir", "bench/radio", "bench/spectrum", "samples/filters/radio", "samples/sort"]
SANITIZER_TOOLS = ["memcheck", "racecheck", "synccheck"]


def on_each_target(
    session: Session, names: Sequence[str], check: Callable[[Session, Target, str], None]
) -> None:
    session.note_all(
        (f"{name} ({target.device})", partial(check, session, target, name))
        for name in names
        for target in session.targets
    )


def prepare_input(session: Session, name: str, folder: Path) -> list[str]:
    """Gives the options for a short run of one of our own programs."""
    if name.startswith("bench/"):
        (folder / "in.bin").write_bytes(station()[: 1 << (16 if "long" in name else 19)])
        return ["--input", "in.bin"]
    if name == "samples/filters/radio":
        samples = memoryview(station()).cast("f")[:100000]
        (folder / "in.cu8").write_bytes(bytes(round(127.5 + 128 * value) for value in samples))
        return ["--input", "in.cu8", "--send", "Mixer.tune=250e3"]
    return ["-i", str(COUNTS.get(name, 200))]


def check_sample(session: Session, target: Target, name: str) -> None:
    program = Executable(session, name, target, *target.flags())
    options = prepare_input(session, name, program.folder)
    if "--input" in options:
        program.run(*options, "--output", "out.bin")
    else:
        program.run(*options)
        (program.folder / "out.bin").write_text(program.printed)
    program.compiler("--check", "--compare=out.bin", *options)


def check_samples(session: Session) -> None:
    names = [name for name in session.manifest["programs"] if not name.startswith("asplos/")]
    on_each_target(session, names, check_sample)


def sanitize(session: Session, target: Target, tool: str, name: str, sanitizer: str) -> None:
    program = Executable(session, name, target, *target.flags())
    options = prepare_input(session, name, program.folder)
    options += ["--output", "/dev/null"] * ("--input" in options)
    log = program.folder / "sanitizer.log"
    try:
        program.run(
            *options, under=[sanitizer, "--tool", tool, "--error-exitcode", 97, "--log-file", log]
        )
    except Failed as failure:
        findings = log.read_text().replace("=========", "") if log.exists() else ""
        if "Device not supported" in findings:
            raise Skipped("compute-sanitizer does not support this device") from None
        raise Failed(f"{findings} {failure}") from None


def run_sanitizer(session: Session) -> None:
    """Not initcheck, since kernels read margins that nothing writes and then drop the results."""
    path = f"{session.environment['PATH']}:/usr/local/cuda/bin"
    sanitizer = shutil.which("compute-sanitizer", path=path)
    targets = [target for target in session.targets if target.device == "cuda"]
    if not sanitizer or not targets:
        raise Skipped("it needs CUDA" if sanitizer else "compute-sanitizer is not installed")
    session.note_all(
        (f"{name} ({tool})", partial(sanitize, session, targets[0], tool, name, sanitizer))
        for tool in SANITIZER_TOOLS
        for name in SANITIZED
        if name in session.manifest["programs"]
    )


def steered_compiler(session: Session, target: Target) -> Path:
    path = session.new_folder() / "millrace"
    write_steering(path, "compile", target.device, session.millrace)
    return path


def check_fault(session: Session, target: Target, name: str) -> None:
    script = session.pack / "faults" / "run"
    done = session.attempt(
        sys.executable, script, "--millrace", steered_compiler(session, target), name
    )
    lacking = re.search(r"(?:No module named|No such file or directory:) '(\w+)'", done.messages)
    if done.status and lacking:
        raise Skipped(f"the machine lacks {lacking[1]}")
    if done.status and "libarchive" in done.output:
        raise Skipped("the machine lacks libarchive")
    if done.status:
        raise Failed(done.output.partition("\n")[0].removeprefix(f"{name}: ") or done.cause())


def check_conformance(session: Session, target: Target, name: str) -> None:
    """The script asks git for each of MIT's files. The pack has them as plain files, and the
    machine may have no git, so a script of that name answers `-C FOLDER cat-file blob REV:PATH`."""
    compiler = steered_compiler(session, target)
    write_script(compiler.with_name("git"), "sh", "-c", 'cat "$2/${5#*:}"', "git")
    done = session.attempt(
        *[sys.executable, session.pack / "conformance" / "run", "--millrace", compiler],
        *["--mode", "gpu", "--only", name, *(f"--flag={flag}" for flag in target.flags())],
        STREAMIT_REPO=str(session.pack / "streamit"),
        PATH=f"{compiler.parent}:{session.environment['PATH']}",
    )
    if done.status:
        raise Failed(done.output.partition("\n")[0].removeprefix(f"FAIL {name}: ") or done.cause())


def check_cases(session: Session, suite: str) -> None:
    if not (names := session.manifest[suite]):
        raise Skipped(f"no cases were given with --{suite}, or none match --only")
    on_each_target(session, names, check_fault if suite == "faults" else check_conformance)
