"""Files as releases stored them must still open. driver/test_tuning.py opens the tuning."""

import json
from pathlib import Path

import pytest

from tests.support import COPY


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("profile-*.json")), ids=lambda p: p.stem
)
def test_stored_profiles_open(box, path):
    stored = json.loads(path.read_text())
    done = box.compile("--profile", path, "--dump-graph", source=COPY)
    assert done.stderr == ""
    assert (
        f"mapped for {stored['name']}: {stored['compute_units']} compute units, "
        f"{stored['local_memory_bytes'] // 1024} KB local memory, warp width {stored['warp_width']}"
    ) in done.stdout.decode()
