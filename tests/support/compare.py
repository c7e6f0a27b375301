"""The suite's comparisons of outputs. Each value has a bound of its own. NaN matches only NaN, and
an infinity only itself."""

import cmath


def is_close(got, wanted, tolerance, margin):
    if isinstance(got, str) or isinstance(wanted, str):
        return got == wanted
    if cmath.isfinite(got) and cmath.isfinite(wanted):
        share = 0 if isinstance(wanted, int) else tolerance * abs(wanted)
        return abs(got - wanted) <= share + margin
    parts = [(got.real, wanted.real), (got.imag, wanted.imag)]
    return all(a == b or (cmath.isnan(a) and cmath.isnan(b)) for a, b in parts)


def assert_close(got, wanted, tolerance=2e-6, margin=0):
    """For values that are known in advance. A float may differ by `tolerance` times its own size,
    and any number by `margin` more."""
    assert len(got) == len(wanted)
    for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        assert is_close(ours, theirs, tolerance, margin), f"item {index}"


def assert_agrees(box, files, *flags):
    """Holds raw outputs of program.str to the interpreter's, as --check does. The flags give the
    input, if the program does not name it."""
    box.compile("--check", *(f"--compare={name}" for name in files), *flags)


def assert_same(got, wanted):
    """For bytes or ints too long for pytest to show the difference of. Names the first one."""
    if got != wanted:
        assert_close(got, wanted, 0)
        raise AssertionError(f"{type(got)} differs from {type(wanted)}")
