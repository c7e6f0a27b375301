"""The FX correlator, on its own generator's star."""

import re

import numpy as np

from tests.driver.test_manual import run_sample


def test_each_pair_has_its_lag_and_a_tenth_of_the_power(box):
    lines = run_sample(box, "receivers/fx_correlator").splitlines()
    got = np.array([re.findall(r"[-+\d.]+", line) for line in lines], float)
    wanted = [[i, j, 0.1, 3 * (j - i)] for i in range(4) for j in range(i + 1, 4)]
    assert (abs(got - wanted) <= [0, 0, 0.01, 0.1]).all()
