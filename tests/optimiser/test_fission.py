"""Fission: which large firings are cut into the trips of their loops, and that the output stays."""

import random

import pytest

from tests.optimiser.plans import compare_runs
from tests.support import between_files, pack

WIDTH, HEIGHT = 250, 140
PIXELS = WIDTH * HEIGHT
AT = f"y * {WIDTH} + x"


def picture_filter(pixel, before="", pushes=1):
    return f"""add float->float filter {{ work pop {PIXELS} push {pushes * PIXELS} {{ {before}
        for (int y = 0; y < {HEIGHT}; y++) for (int x = 0; x < {WIDTH}; x++) {{ {pixel} }}
        for (int i = 0; i < {PIXELS}; i++) pop(); }} }}"""


BLUR = picture_filter(
    f"""float sum;
    for (int i = -2; i <= 1; i++) for (int j = -1; j <= 1; j++) {{
        int row = y + i, column = x + j;
        if (row >= 0 && row < {HEIGHT} && !(column < 0 || {WIDTH} <= column))
            sum += (i + 3 * j) * peek(row * {WIDTH} + column);
    }}
    push(sum);"""
)
SLOPES = picture_filter(f"push(y > 0 ? peek({AT} - {WIDTH}) : x); push(y * peek({AT}));", pushes=2)


def trips(box, source, profile):
    made = box.graph(source, "--profile", profile)["transformations"]
    return [each["trips"] for each in made if each["kind"] == "fission"]


@pytest.mark.parametrize(
    "profile", ["generic-gpu", pytest.param("generic-cpu", marks=pytest.mark.thorough)]
)
def test_rows_and_pixels_become_firings(box, profile):
    shift = "add float->float filter { prework push 7 { for (int i = 0; i < 7; i++) push(i); }"
    shift += "work pop 1 push 1 { push(2 * pop()); } }"
    source = between_files(f"{shift} {BLUR} {SLOPES}", "float")
    assert trips(box, source, "generic-cpu") == [HEIGHT] * 2
    assert trips(box, source, "generic-gpu") == [PIXELS] * 2
    flags = ["--strict-float", "--profile", profile]
    box.build(source, *flags)
    runs = [("host", None), (box.device, 2)]
    for stats in compare_runs(box, random.Random(1), 3 * PIXELS + 100, runs, flags):
        assert any(kernel["launches"] for kernel in stats["kernels"])


@pytest.mark.parametrize(
    "body",
    [
        picture_filter(f"push(2 * peek(x * {HEIGHT} + y));"),
        picture_filter(f"push(peek({AT}) - peek(0));"),
        picture_filter(f"sum += peek({AT}); push(sum);", "float sum;"),
        picture_filter(f"push(peek({AT} + (int)peek({AT})));"),
        picture_filter(f"int at = {AT}; int near = at; at = 0; push(peek(near) + peek(at));"),
    ],
    ids=["transposed", "far", "carried", "by_data", "reassigned"],
)
def test_trips_that_reach_far_or_depend_on_others_stay(box, body):
    assert trips(box, between_files(body, "float"), "generic-cpu") == []


def test_a_peek_before_the_picture_is_still_a_fault(box):
    source = between_files(picture_filter(f"push(2 * peek({AT} - 1));"), "float")
    assert trips(box, source, "generic-cpu") == [HEIGHT]
    box.build(source)
    box.write("in.bin", pack("float", [1] * 3 * PIXELS))
    assert "peek" in box.run("--device", "host", status=1).stderr
