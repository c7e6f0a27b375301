"""Two-dimensional convolution, against scipy.ndimage."""

import numpy as np
import pytest
from scipy import ndimage

from tests.stdlib.blocks import Block, refusal
from tests.stdlib.frames import Branches, assert_near, check_linear, noise

thorough = pytest.mark.thorough
EDGES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def convolution(width, height, rows, columns, edge, fill=0, tap="float"):
    """Its code, and the same for NumPy's rows of pictures."""
    kernel = (np.arange(rows * columns) * 7 % 11 - 4).reshape(rows, columns)
    values = str(kernel.tolist()).replace("[", "{").replace("]", "}")
    code = f"""{tap}[{rows}][{columns}] k = {values};
        add Convolve2D({width}, {height}, {rows}, {columns}, k, Edge.{edge}(), {fill});"""

    def reference(pictures):
        stack = pictures.reshape(-1, height, width)
        return ndimage.convolve(stack, kernel[None], mode=edge, cval=fill).reshape(pictures.shape)

    return code, reference


@pytest.mark.parametrize(
    "shape",
    [(7, 6, 3, 4), *(pytest.param(s, marks=thorough) for s in [(3, 2, 5, 7), (1, 1, 2, 3)])],
)
def test_edges(box, shape):
    codes, references = zip(*(convolution(*shape, edge) for edge in EDGES), strict=True)
    pixels = shape[0] * shape[1]
    check_linear(Branches(box, "float->float", [(c, pixels, pixels) for c in codes]), references)


@pytest.mark.parametrize(
    ("kind", "shape", "edge"),
    [
        ("float", (1280, 720, 5, 5), "constant"),
        pytest.param("int", (1920, 1080, 3, 3), "reflect", marks=thorough),
        pytest.param("complex", (641, 479, 2, 7), "mirror", marks=thorough),
        pytest.param("double", (300, 400, 9, 1), "nearest", marks=thorough),
        pytest.param("float", (1280, 720, 1, 9), "wrap", marks=thorough),
        pytest.param("float", (320, 240, 3, 3), "wrap", marks=thorough),
    ],
)
def test_whole_pictures(box, kind, shape, edge):
    code, reference = convolution(*shape, edge, 3, "int" if kind == "int" else "float")
    pictures = np.rint(100 * noise(kind, 2 * shape[0] * shape[1]))
    assert_near(Block(box, f"{kind}->{kind}", code)(pictures), reference(pictures), 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("0, 8, 1, 1, k", "pixels, not 0 by 8"), ("8, 8, 1, 1, k, 7", "Edge.reflect(), not 7")],
)
def test_bad_arguments(box, arguments, message):
    assert message in refusal(box, "float->float", f"float[1][1] k; add Convolve2D({arguments});")
