#!/usr/bin/env python3
"""Checks and measures GPU kernels without a GPU, and fails if any has a fault.

NVRTC counts registers and spills for three of NVIDIA's architectures. Oclgrind looks for races and
uninitialised values, and counts global traffic. Needs both, and a build in build/; scripts/test
provides all three. MIT's programs are included if STREAMIT_REPO names a git clone of
https://github.com/bthies/streamit.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import HERE, option_parser
from nvrtc import compile_text
from programs import Program, agree, list_programs, make_input, read_items, read_printed

CHECKS = ["--data-races", "--uniform-writes", "--uninitialized", "--check-api"]
# Oclgrind's optimiser takes wide loads apart, and leaves an instruction for divisions at which its
# check of uninitialised values stops.
OCLGRIND = ["oclgrind", "--build-options", "-cl-opt-disable", "--local-mem-size", "65536"]
# An H100's plan is compiled for its own architecture, and the generic plan for all three.
ARCHITECTURES = {"generic-gpu": [75, 87, 90], "nvidia-h100": [90]}
LARGEST_FRAME = 64
SIMULATED_OPERATIONS = 3e6
# Iterations, and the items of the file that stands for the sample's source.
COUNTED = {
    "samples/fir": (32, "float"),
    "samples/fft": (256, "complex"),
    "samples/sort": (8192, "int"),
}
Json = dict[str, Any]


def count_accesses(launch: str) -> tuple[int, int, int]:
    """The work-items in Oclgrind's counts for a launch, and their global accesses and bytes."""
    rows = re.findall(r"(\d+) - (?:load|store) global \((\d+) bytes", launch)
    work_items = re.findall(r"(\d+) - call _Z12get_group_id", launch)[0]
    return int(work_items), sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)


def wide_share(counts: str) -> float:
    """Of the bytes that tiles move, the share in accesses of 16; the others have 4.

    A kernel's first launch has no tiles. It shows what a work-item reads before them, which is the
    launch's header and the tables that go to local memory."""
    idle: dict[str, tuple[int, int, int]] = {}
    accesses = size = 0.0
    for launch in counts.split("Instructions executed for kernel '")[1:]:
        counted = count_accesses(launch)
        first = idle.setdefault(launch.partition("'")[0], counted)
        accesses += counted[1] - first[1] * counted[0] / first[0]
        size += counted[2] - first[2] * counted[0] / first[0]
    return (size - 4 * accesses) * 16 / 12 / size


class Inspection:
    def __init__(self, millrace: Path, toolkit: Path, folder: Path) -> None:
        self.millrace, self.toolkit, self.folder = millrace, toolkit, folder
        self.faults: list[str] = []

    def run(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        done = subprocess.run(
            words, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, words))} ended with {done.returncode}: {done.stderr}")
        return done

    def build(self, *flags: str) -> list[Json]:
        """Gives the kernels."""
        self.run(self.millrace, "program.str", *flags, "-o", "program", "--emit", "code")
        graph = json.loads(
            self.run(self.millrace, "program.str", *flags, "--dump-graph=json").stdout
        )
        return [partition for partition in graph["partitions"] if partition["shape"] != "host"]

    def assemble(self, name: str) -> str:
        """Cells of the table: the main kernel of the last profile, and the most of any kernel."""
        report = ""
        for profile, architectures in ARCHITECTURES.items():
            kernels = self.build("--profile", profile)
            text = (self.folder / "code" / f"plan1-{profile}.cu").read_bytes()
            for number in architectures:
                status, log = compile_text(self.toolkit, text, f"-arch=sm_{number}", "-Xptxas=-v")
                if status:
                    sys.exit(f"{name} does not compile for sm_{number}: {log}")
                report += log
        registers, frame, spills = (
            max(map(int, re.findall(pattern, report)))
            for pattern in [r"Used (\d+) reg", r"(\d+) bytes stack", r"(\d+) bytes spill"]
        )
        if spills or frame > LARGEST_FRAME:
            self.faults.append(f"{name} spills {spills} bytes, in a stack frame of {frame}")
        main = max(kernels, key=lambda kernel: float(kernel["predicted_ns_per_iteration"]))
        sizes = "".join(f"{main[key]:5}" for key in "WSF")
        return (
            f"{main['shape']:>7}{sizes}{main['local_bytes'] / 1024:7.1f}"
            f"{main['bank_conflicts']:7.1f}{registers:6}{frame:7}{spills:7}"
        )

    def simulate(self, program: Program, *flags: str) -> tuple[bool, float]:
        """Gives whether it is clean, and the share of its traffic in accesses of 16 bytes."""
        kernels = self.build(*flags, *["--strict-float"] * (not program.output))
        operations = sum(kernel["operations_per_iteration"] for kernel in kernels)
        count = min(
            20 if program.output == "text" else 1000,
            math.ceil(SIMULATED_OPERATIONS / max(1, operations)),
        )
        count += min(kernel["first_iteration"] for kernel in kernels)
        words = ["./program", "-i", str(count if program.output else 100), "--stats=stats.json"]
        words += ["--input", "in.bin"] * bool(program.input)
        words += ["--output", "out.bin"] * (program.output != "text")
        outputs = []
        for prefix, device in [([], "host"), ([*OCLGRIND, *CHECKS, "--log", "findings.log"], "0")]:
            printed = self.run(*prefix, *words, "--device", device).stdout
            outputs.append(
                read_printed(printed)
                if program.output == "text"
                else read_items(program.output or "int", self.folder / "out.bin")
            )
        stats = json.loads((self.folder / "stats.json").read_text())
        findings = (self.folder / "findings.log").read_text()[:1000]
        if not any(kernel["launches"] for kernel in stats["kernels"]):
            findings += "no kernel ran"
        if not agree(program.output or "rounded", outputs[1], outputs[0]):
            findings += "the output differs from the host's"
        if findings:
            self.faults.append(f"{program.name} {' '.join(flags)}: {findings}")
            return False, math.nan
        counts = self.run(*OCLGRIND, "--inst-counts", *words, "--device", "0").stdout
        return True, wide_share(counts)

    def traffic(self, level: str, count: int) -> float:
        """Global loads and stores, over the bytes that enter and leave the region."""
        (fused,) = self.build("--profile", "generic-gpu")
        self.build("--profile", "generic-gpu", level)
        words = ["./program", "--device", "0", "-i", str(count), "--batch", str(count)]
        counts = self.run("oclgrind", "--inst-counts", *words).stdout
        moved = sum(map(int, re.findall(r"(?:load|store) global \((\d+) bytes", counts)))
        return moved / count / float(fused["bytes_per_iteration"])


def main() -> None:
    parser = option_parser(__doc__, has_only=True)
    toolkit = HERE.parent / "build" / "nvrtc" / "nvidia" / "cu13"
    parser.add_argument("--toolkit", type=Path, default=toolkit, help="has NVRTC in its lib/")
    parser.add_argument("--profile", action="append", help="for Oclgrind; nvidia-h100 by default")
    options = parser.parse_args()
    if not any(options.toolkit.glob("lib/libnvrtc.so.*")):
        parser.error(f"{options.toolkit} has no NVRTC; run scripts/test, or give --toolkit")
    print(
        f"{'nvidia-h100':16}  shape    W    S    F     KB  banks  regs  frame  spill"
        "  Oclgrind  wide  traffic   -O0"
    )
    with tempfile.TemporaryDirectory() as name:
        inspection = Inspection(options.millrace, options.toolkit, Path(name))
        for program, source in list_programs(HERE.parent):
            if not re.search(options.only, program.name):
                continue
            (inspection.folder / "program.str").write_text(source)
            make_input(inspection.folder / "in.bin", program.input, 4)
            row = f"{program.name:16}{inspection.assemble(program.name)}"
            profiles = options.profile or ["nvidia-h100"]
            verdicts = [inspection.simulate(program, "--profile", each) for each in profiles]
            row += f"{'clean' if all(is_clean for is_clean, _ in verdicts) else 'FAULT':>10}"
            row += f"{min(share for _, share in verdicts):6.0%}"
            if program.name in COUNTED:
                count, kind = COUNTED[program.name]
                fed = re.sub(
                    r"add \w+\(.*\);", f'add FileReader<{kind}>("in.bin");', source, count=1
                )
                (inspection.folder / "program.str").write_text(fed)
                row += f"{inspection.traffic('-O2', count):8.2f}x{inspection.traffic('-O0', count):6.1f}x"
            print(row, flush=True)
    if inspection.faults:
        sys.exit("\n".join(inspection.faults))


if __name__ == "__main__":
    main()
