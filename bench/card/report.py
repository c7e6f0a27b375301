"""The report, in Markdown: a summary, and then a section for each step."""

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

RESULTS = ["passed", "failed", "skipped"]
LONGEST_REASON = 300
MOST_NAMES = 8


class Outcome(NamedTuple):
    name: str
    result: Literal["passed", "failed", "skipped"]
    reason: str = ""


@dataclass
class Section:
    title: str
    seconds: float = 0
    paragraphs: list[str] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    def count(self, result: str) -> int:
        return sum(outcome.result == result for outcome in self.outcomes)

    def troubles(self) -> str:
        """A line for each reason, with all that it befell."""
        names = defaultdict(list)
        for outcome in sorted(self.outcomes, key=lambda each: (each.result, each.name)):
            if outcome.result != "passed":
                reason = " ".join(outcome.reason.split())[:LONGEST_REASON]
                names[outcome.result, reason].append(outcome.name)
        lines = []
        for (result, reason), listed in names.items():
            more = f" and {len(listed) - MOST_NAMES} more" * (len(listed) > MOST_NAMES)
            lines.append(
                f"- **{result.title()}:** {', '.join(listed[:MOST_NAMES])}{more}: {reason}"
            )
        return "\n".join(lines)


def cell(value: float, form: str = ".3g") -> str:
    return "-" if math.isnan(value) else format(value, form)


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([str(cell).replace("|", ", ") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


class Report:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.sections: list[Section] = []

    def add(self, outcome: Outcome) -> None:
        self.sections[-1].outcomes.append(outcome)
        if outcome.result == "failed":
            print(f"  {outcome.name}: {outcome.reason[:LONGEST_REASON]}", file=sys.stderr)

    def say(self, paragraph: str) -> None:
        self.sections[-1].paragraphs.append(paragraph)

    def show(self, headings: Sequence[str], rows: Sequence[Sequence[object]], note: str) -> None:
        if rows:
            self.say(table(headings, rows))
            self.say(note)

    def total(self, result: str) -> int:
        return sum(section.count(result) for section in self.sections)

    def text(self) -> str:
        rows = [
            [section.title, *map(section.count, RESULTS), f"{section.seconds:.0f}"]
            for section in self.sections
        ]
        parts = ["# Millrace on a card", *(f"**{warning}**" for warning in self.warnings)]
        parts.append(", ".join(f"{self.total(result)} {result}" for result in RESULTS) + ".")
        parts.append(table(["Step", "Passed", "Failed", "Skipped", "Seconds"], rows))
        for section in self.sections:
            body = list(filter(None, [*section.paragraphs, section.troubles()]))
            parts += [f"## {section.title}", *body] if body else []
        return "\n\n".join(parts) + "\n"
