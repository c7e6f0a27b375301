"""The `millrace` command of the wheel. It stands outside the package, so that starting it does not
import NumPy."""

import os
import signal
import sys


def main() -> None:
    compiler = os.path.join(os.path.dirname(__file__), "millrace", "bin", "millrace")
    # Python ignores these, and a program that it starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(compiler, ["millrace", *sys.argv[1:]])
