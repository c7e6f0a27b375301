"""Makes the fault and conformance cases run on one device, whichever they name.

    steer.py compile DEVICE MILLRACE ARGUMENT...    builds, and hides the executable behind a script
    steer.py run DEVICE EXECUTABLE ARGUMENT...      is what that script calls

Only a run on the host stays where it is.
"""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path


def write_script(path: Path, *words: object) -> None:
    """Its own arguments follow the words."""
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)


def write_steering(path: Path, *words: object) -> None:
    write_script(path, sys.executable, "-I", Path(__file__).resolve(), *words)


def steered(device: str, words: list[str]) -> list[str]:
    if "--device" not in words:
        return [words[0], "--device", device, *words[1:]]
    place = words.index("--device") + 1
    return words if words[place] == "host" else [*words[:place], device, *words[place + 1 :]]


def main() -> int:
    action, device, *words = sys.argv[1:]
    if action == "run" or "-o" not in words:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(words[0], steered(device, words) if action == "run" else words)
    status = subprocess.run(words).returncode
    if status == 0:
        path = Path(words[words.index("-o") + 1]).resolve()
        write_steering(path, "run", device, path.replace(f"{path}.real"))
    return status


if __name__ == "__main__":
    sys.exit(main())
