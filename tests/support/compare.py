"""The suite's one comparison of outputs. NaN matches only NaN, and an infinity only itself."""

import cmath


def is_close(got, wanted, margin):
    if isinstance(got, str) or isinstance(wanted, str):
        return got == wanted
    if cmath.isfinite(got) and cmath.isfinite(wanted):
        return got == wanted or abs(got - wanted) < margin
    parts = [(got.real, wanted.real), (got.imag, wanted.imag)]
    return all(a == b or (cmath.isnan(a) and cmath.isnan(b)) for a, b in parts)


def assert_close(got, wanted, tolerance=2e-6, margin=None):
    """Floats may differ by `tolerance` times the largest finite one wanted, or times 1 if that is
    more; ints and text must be equal. With `margin`, every number may differ by that instead."""
    if margin is None:
        floats = [abs(x) for x in wanted if isinstance(x, float) and cmath.isfinite(x)]
        margins = {float: tolerance * max([1.0, *floats])}
    else:
        margins = dict.fromkeys([int, float, complex], margin)
    assert len(got) == len(wanted)
    for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        assert is_close(ours, theirs, margins.get(type(theirs), 0)), f"item {index}"


def assert_same(got, wanted):
    """For bytes or ints too long for pytest to show the difference of. Names the first one."""
    if got != wanted:
        assert_close(got, wanted, 0)
        raise AssertionError(f"{type(got)} differs from {type(wanted)}")
