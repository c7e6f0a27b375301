from math import inf, nan

import pytest

from tests.support.compare import assert_close, assert_same

ODD = [1.0, nan, inf, -inf, complex(1, nan), complex(inf, nan), "nan"]


@pytest.mark.parametrize("how", [{}, {"tolerance": 0}, {"margin": inf}])
def test_nan_and_infinities_match_only_themselves(how):
    for wanted in ODD:
        assert_close([0.5, wanted], [0.5, wanted], **how)
        for got in (other for other in ODD if other is not wanted):
            with pytest.raises(AssertionError, match="item 1"):
                assert_close([0.5, got], [0.5, wanted], **how)


def test_a_large_value_widens_only_its_own_bound():
    assert_close([1000.001, 0.0], [1000.0, 0.0])
    assert_close([1.001, 1j], [1, 1.001j], margin=0.002)
    for first in [inf, nan, 1000.0]:
        with pytest.raises(AssertionError, match="item 1"):
            assert_close([first, 1e-30], [first, 0.0])


@pytest.mark.parametrize("compare", [assert_close, assert_same])
@pytest.mark.parametrize("got", [[], [1e9], [1e9, 8], [1e9, 7, 0]])
def test_lengths_and_ints_are_exact(compare, got):
    with pytest.raises(AssertionError):
        compare(got, [1e9, 7])
