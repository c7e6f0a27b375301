"""All that the compiler is given for one stream. The compiler keeps the cache."""

import os
import re
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from millrace._errors import CompileError

COMPILER = Path(__file__).parent / "bin" / "millrace"

_ADVICE = "\nnote: in Python, -D NAME=VALUE is the argument NAME=VALUE, and --top NAME is top=NAME"


@dataclass(frozen=True)
class Recipe:
    path: str  # "-" for text
    text: bytes
    flags: tuple[str, ...]
    arrays: str  # the lines of --parameters
    folder: str  # where relative paths start

    def build(self) -> tuple[bytes, list[str]]:
        """Gives the library, and each warning with its notes."""
        with tempfile.TemporaryDirectory(prefix="millrace-") as scratch:
            library = Path(scratch, "libstream.so")
            _, messages = self._run(scratch, "--shared", "-o", str(library))
            pieces = re.split(r"^(?=(?:millrace|.*:\d+:\d+): warning: )", messages, flags=re.M)
            return library.read_bytes(), pieces[1:]

    def dump(self, form: str) -> str:
        with tempfile.TemporaryDirectory(prefix="millrace-") as scratch:
            return self._run(scratch, f"--dump-graph={form}")[0]

    def _run(self, scratch: str, *action: str) -> tuple[str, str]:
        arrays = Path(scratch, "parameters")
        arrays.write_text(self.arrays)
        words = [str(COMPILER), *action, "--parameters", str(arrays), *self.flags, "--", self.path]
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe, cwd=self.folder)
        except (OSError, ValueError) as error:
            raise CompileError(f"cannot run the compiler: {error}") from None
        with process:
            try:
                output, errors = process.communicate(self.text)
            except BaseException:
                # Unlike a kill, this lets the compiler remove its temporary files.
                process.terminate()
                raise
        messages = errors.decode(errors="replace").rstrip()
        if process.returncode < 0:
            messages += f"\nthe compiler was stopped: {signal.strsignal(-process.returncode)}"
        if process.returncode:
            advice = _ADVICE if re.search(r"error: .*(-D |--top)", messages) else ""
            raise CompileError(messages.lstrip("\n") + advice)
        return output.decode(errors="replace"), messages


def is_text(source: str | os.PathLike[str]) -> bool:
    """Every program has a brace or a semicolon, and hardly any path has."""
    if not isinstance(source, str):
        return False
    return not source or (bool(re.search(r"[{;\n]", source)) and not os.path.isfile(source))
