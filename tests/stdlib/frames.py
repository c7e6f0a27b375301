"""Runs several streams that work on frames in one build."""

import numpy as np

from tests.stdlib.blocks import Block


class Branches:
    """Each branch is a pipeline's body, with the items that it takes and gives in a round."""

    def __init__(self, box, kinds, branches, *flags):
        bodies, self.pops, self.pushes = zip(*branches, strict=True)
        adds = " ".join(f"add {kinds} pipeline {{ {body} }}" for body in bodies)
        split, join = (", ".join(map(str, counts)) for counts in (self.pops, self.pushes))
        body = f"add splitjoin {{ split roundrobin({split}); {adds} join roundrobin({join}); }}"
        self.block = Block(box, kinds, body, *flags)

    def __call__(self, samples):
        """Takes a row for each round. Gives each branch's input and output, in such rows."""
        output = self.block(samples).reshape(-1, sum(self.pushes))
        inputs = np.split(samples, np.cumsum(self.pops)[:-1], axis=1)
        return zip(inputs, np.split(output, np.cumsum(self.pushes)[:-1], axis=1), strict=True)

    def noise(self, rounds):
        return noise(self.block.kinds[0], rounds, sum(self.pops))


def noise(kind, *shape):
    """Gaussian values that a float holds exactly."""
    real, imag = np.random.default_rng(1).normal(size=(2, *shape)).astype("f4").astype("f8")
    return real + 1j * imag if "complex" in kind else real


def assert_near(got, wanted, tolerance=2e-6):
    """The tolerance is relative to the largest value."""
    assert got.shape == wanted.shape and got.size
    assert abs(got - wanted).max() <= tolerance * abs(wanted).max()


def check_linear(branches, references, tolerance=2e-6, rounds=40):
    """Each reference takes its branch's rows. Tries tiny, huge and silent signals too."""
    for level in [1, 2.0**-90, 2.0**90, 0]:
        results = branches(level * branches.noise(rounds))
        for reference, (given, got) in zip(references, results, strict=True):
            assert_near(got, reference(given), tolerance)


def mel_weights(rate, size, bands, low, high, htk=False):
    """A row for each band: of area 1 on Slaney's scale, or of height 1 on HTK's."""
    hertz = np.linspace(low, high, 400001)
    slaney = np.minimum(hertz, 1000) * 3 / 200 + 27 * np.log(np.maximum(hertz / 1000, 1)) / np.log(
        6.4
    )
    mels = np.log1p(hertz / 700) if htk else slaney
    corners = np.interp(np.linspace(mels[0], mels[-1], bands + 2), mels, hertz)
    bins = np.fft.rfftfreq(size, 1 / rate)
    heights = np.ones(bands) if htk else 2 / (corners[2:] - corners[:-2])
    return np.array([np.interp(bins, corners[b : b + 3], [0, heights[b], 0]) for b in range(bands)])
