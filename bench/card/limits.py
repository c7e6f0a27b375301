"""The steps that measure the card itself: calibration and the roofline."""

import json
from functools import partial

from card.session import Json, Session, Target

MOST_ROOFLINE_MEGABYTES = 512


def calibrate(session: Session) -> None:
    profiles: dict[str, Json] = {}

    def measure(target: Target) -> None:
        path = session.new_folder() / "profile.json"
        words = ["--calibrate", "--device", target.device, *target.flags(), "-o", path]
        session.run(session.millrace, *words)
        profiles[target.device] = json.loads(path.read_text())
        target.calibrated = str(path)

    for target in session.targets:
        session.note(target.device, partial(measure, target))
    for device, profile in profiles.items():
        del profile["sources"]
        session.report.say(f"The profile under `{device}`:\n\n```json\n{json.dumps(profile)}\n```")


def measure_rooflines(session: Session) -> None:
    megabytes = min(MOST_ROOFLINE_MEGABYTES, session.options.megabytes)

    def measure(target: Target) -> None:
        output = session.run(session.pack / "bin" / "roofline", target.device, megabytes)
        target.roofline = json.loads(output.splitlines()[-1])

    for target in session.targets:
        session.note(target.device, partial(measure, target))
    keys = ["memory", "operations", "pinned"]
    session.report.show(
        ["Driver", "Memory, GB/s", "G operations/s", "Pinned upload, GB/s"],
        [
            [target.device, *(f"{target.roofline[key] / 1e9:.4g}" for key in keys)]
            for target in session.targets
            if target.roofline
        ],
        f"Memory is the bytes read and written by a kernel that copies {megabytes} MB. A "
        "multiply-add is two operations.",
    )


def least_seconds(session: Session, target: Target, size: float, operations: float) -> float:
    """By the roofline. Both drivers reach the same card, so the better figure of either holds."""
    alike = [each for each in session.targets if each is target or each.is_card and target.is_card]
    rooflines = [each.roofline for each in alike if each.roofline]
    if not rooflines:
        return float("nan")
    memory, arithmetic = (max(each[key] for each in rooflines) for key in ["memory", "operations"])
    return float(max(size / memory, operations / arithmetic))
