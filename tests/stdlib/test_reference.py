"""scripts/reference, on a small library."""

import sys

from tests.support import SOURCES

PARTS = """/// Parts.
///
/// An introduction.
import dsp.other;

private int hidden() { return 1; }

/// Halves its input.
/// GNU Radio: half_ff, half_cc
/// SciPy: signal.half
T->T filter Half<T>(int count,
                    int[] list = {1, 2}) {
    init { assert(count > 0, "a } in a text"); } // and a { in a comment
}

/// Functions.
helper Parts {
    private int inner() { return 1; }

    /// Gives three.
    int[3] three<R>(R x) { }
}

/// A limit.
const int[2] limits = {1, 2};
"""


def reference(box, *words, status=0):
    script = SOURCES / "scripts/reference"
    words = ["--library", ".", "--pages", "pages", *words]
    return box.command(sys.executable, script, *words, status=status).stderr


def test_pages_and_their_check(box):
    box.write("dsp.str", "import dsp.tools;\n")
    box.write("dsp/tools.str", "/// # Tools\nimport dsp.tools.parts;\n")
    box.write("dsp/tools/parts.str", PARTS)
    assert "tools.md is stale" in reference(box, "--check", status=1)
    reference(box)
    reference(box, "--check")

    page = box.read("pages/tools.md").decode()
    assert "[`Half`](#half), [`Parts.three`](#partsthree), [`limits`](#limits)\n" in page
    assert "## Parts\n\nAn introduction.\n" in page
    assert "int[] list = {1, 2})\n```\n\nHalves its input.\n" in page
    assert "hidden" not in page and "inner" not in page
    names = box.read("pages/names.md").decode()
    assert "| `half_cc`, `half_ff` | [`Half`](tools.md#half) |" in names
    assert "| `signal.half` | [`Half`](tools.md#half) |" in names

    box.write("dsp/tools/parts.str", PARTS.replace("/// Gives", "// Gives"))
    assert "parts.str:21: Parts.three is public" in reference(box, "--check", status=1)
