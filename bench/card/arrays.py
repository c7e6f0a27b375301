"""The step that checks the Python package on CuPy's and PyTorch's arrays, and races them."""

import importlib.util
import json
import math
import sys
from functools import partial

from card.report import Outcome, cell
from card.session import Session, Skipped

MOST_MEGABYTES = 256


def run_library(session: Session, library: str, place: str, rows: list[list[str]]) -> None:
    if not importlib.util.find_spec(library):
        raise Skipped(f"it is not installed for {sys.executable}")
    results = session.new_folder() / "results"
    results.touch()
    megabytes = min(MOST_MEGABYTES, session.options.megabytes)
    script = session.pack / "python" / "on_card.py"
    try:
        session.run(sys.executable, script, library, place, megabytes, results)
    finally:
        for result in map(json.loads, results.read_text().splitlines()):
            name, reason = f"{library}: {result['name']}", result.get("reason", "")
            session.report.add(Outcome(name, result["result"], reason))
            if ours := result.get("ours"):
                theirs = result.get("theirs", math.nan)
                figures = [cell(ours / 1e9), cell(theirs / 1e9), cell(ours / theirs, ".2f")]
                rows.append([result["name"], library, *figures])


def check_arrays(session: Session) -> None:
    if not (session.pack / "python").exists():
        raise Skipped("the build that was packed has no Python package")
    is_real = any(target.is_card for target in session.targets)
    place, libraries = ("card", ["cupy", "torch"]) if is_real else ("host", ["scipy", "torch"])
    rows: list[list[str]] = []
    for library in libraries:
        session.note(library, partial(run_library, session, library, place, rows))
    session.report.show(
        ["Job", "Peer", "Millrace, G samples/s", "The peer", "Millrace is faster by"],
        rows,
        "Both sides take an array on the card and return a new one there, after their outputs agree."
        if is_real
        else "**These arrays are the host's, and SciPy stands for CuPy.**",
    )
