"""The list of steps, and how they share the time."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from card.arrays import check_arrays
from card.checks import check_cases, check_samples, run_sanitizer
from card.limits import calibrate, measure_rooflines
from card.machine import survey
from card.report import Outcome, Section
from card.session import Session, Skipped
from card.speed import Speed
from card.variants import compare_variants


class Step(NamedTuple):
    title: str
    weight: int  # its share of the time; what it leaves goes to those after it
    run: Callable[[], None]
    needs_compiler: bool = False


NAMES = [
    "samples",
    "calibration",
    "roofline",
    "speed",
    "race",
    "arrays",
    "sanitizer",
    "faults",
    "conformance",
    "variants",
]


def list_steps(session: Session) -> list[Step]:
    """The most telling come first."""
    speed = Speed(session)
    steps = [
        Step("Samples", 4, partial(check_samples, session)),
        Step("Calibration", 6, partial(calibrate, session), needs_compiler=True),
        Step("Roofline", 2, partial(measure_rooflines, session)),
        Step("Speed", 7, speed.time_jobs),
        Step("Race", 7, speed.race),
        Step("Arrays", 7, partial(check_arrays, session), needs_compiler=True),
        Step("Sanitizer", 3, partial(run_sanitizer, session)),
        Step("Faults", 4, partial(check_cases, session, "faults"), needs_compiler=True),
        Step("Conformance", 4, partial(check_cases, session, "conformance"), needs_compiler=True),
        Step("Variants", 1, partial(compare_variants, session), needs_compiler=True),
    ]
    chosen = [step for step in steps if step.title.lower() in session.options.steps]
    return [Step("Machine", 4, partial(survey, session)), *chosen]


def run_step(session: Session, step: Step) -> None:
    """Only trouble with the step as a whole is an outcome of its own."""

    def run() -> None:
        if step.title != "Machine" and not session.targets:
            raise Skipped("there is no device")
        if step.needs_compiler and not session.has_compiler:
            raise Skipped("it needs a C compiler")
        step.run()

    if session.note("the step", run):
        session.report.sections[-1].outcomes.remove(Outcome("the step", "passed"))


def run_steps(session: Session) -> None:
    """Writes the report after each, so that a machine that dies leaves what was found."""
    end = time.monotonic() + 60 * session.options.minutes
    steps = list_steps(session)
    for number, step in enumerate(steps):
        start = time.monotonic()
        seconds = (end - start) * step.weight / sum(each.weight for each in steps[number:])
        print(f"{step.title}, in at most {seconds:.0f} s", file=sys.stderr)
        session.deadline = start + seconds
        section = Section(step.title)
        session.report.sections.append(section)
        try:
            run_step(session, step)
        except KeyboardInterrupt:
            session.report.add(Outcome("the run", "failed", "it was interrupted"))
            return
        finally:
            section.seconds = time.monotonic() - start
            session.options.report.write_text(session.report.text())
