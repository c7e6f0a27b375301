"""A library whose caller has its arrays on a card. The stand-in runs nothing in a stream until
something waits for it, so a call that ignored the caller's stream would read poison."""

import ctypes
import os
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.runtime.test_instances import DECIMATOR, SIEVE, SMOOTHER, decimated, ints, smoothed
from tests.support.library import (
    FAILED,
    FINISH,
    FRESH,
    MORE,
    OK,
    SAMPLES,
    TAKE_ALL,
    WHOLE,
    Chunk,
    Instance,
    play,
)

pytestmark = [pytest.mark.stand_in("", "name=Second,uuid=b"), pytest.mark.unsanitized]


class Card:
    """The caller's side: the second card's primary context, and a stream in it."""

    def __init__(self):
        os.environ["CUDA_STAND_IN_COPIES"] = "copies.txt"
        self.cuda, context, self.stream = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_void_p()
        self.cuda.cuInit(0)
        self.cuda.cuDevicePrimaryCtxRetain(byref(context), 1)
        self.cuda.cuCtxPushCurrent_v2(context)
        self.cuda.cuStreamCreate(byref(self.stream), 1)
        self.kept = []

    def __del__(self):
        for pointer, _ in self.kept:
            self.cuda.cuMemFree_v2(pointer)
        self.cuda.cuStreamDestroy_v2(self.stream)
        self.cuda.cuCtxPopCurrent_v2(byref(c_void_p()))
        self.cuda.cuDevicePrimaryCtxRelease_v2(1)

    def put(self, array):
        """The copy is only put into the stream."""
        pointer, size = c_void_p(), c_size_t(array.nbytes)
        self.cuda.cuMemAlloc_v2(byref(pointer), size)
        self.cuda.cuMemcpyHtoDAsync_v2(pointer, c_void_p(array.ctypes.data), size, self.stream)
        self.kept.append((pointer, array))
        return Chunk(pointer, len(array), 0, SAMPLES.get(array.dtype.name, 0), 1, 1, self.stream)

    def get(self, chunk, count, dtype):
        array = np.zeros(count, dtype)
        where = c_void_p(array.ctypes.data), c_void_p(chunk.data)
        self.cuda.cuMemcpyDtoHAsync_v2(*where, c_size_t(array.nbytes), self.stream)
        self.cuda.cuStreamSynchronize(self.stream)
        return array

    def call(self, instance, x, room, flags, status=OK, dtype=np.int32):
        """Gives the output, and the bytes that the library moved to or from the host."""
        source, sink = self.put(x), self.put(np.ones(room, dtype))
        Path("copies.txt").write_text("")
        got, _, [count] = instance.call([source], [sink], flags)
        assert got == status, instance.message()
        crossed = sum(map(int, Path("copies.txt").read_text().split()))
        return self.get(sink, count, dtype), crossed


def stays_on_the_card():
    card, instance, x = Card(), Instance(), ints(300_001)
    wanted = decimated(x)
    y, crossed = card.call(instance, x, len(wanted), WHOLE)
    assert_array_equal(y, wanted)
    assert crossed < 4000
    # One stream may go from the card to the host and back, and its output may not fit.
    first = card.call(instance, x[:100_000], 50_000, FRESH)[0]
    second = np.zeros(len(wanted), np.int32)
    [count] = instance.call([x[100_000:100_100]], [second])[2]
    third = card.call(instance, x[100_100:100_400], 70, FINISH | TAKE_ALL, MORE)[0]
    [rest] = instance.call([x[:0]], [second[count:]])[2]
    parts = [first, second[:count], third, second[count : count + rest]]
    assert_array_equal(np.concatenate(parts), decimated(x[:100_400]))


def obeys_a_named_device():
    card, x = Card(), ints(5000)
    y, crossed = card.call(Instance(device=b"host"), x, 2000, WHOLE)
    assert_array_equal(y, decimated(x))
    assert crossed == x.nbytes + y.nbytes
    instance = Instance(device=b"cuda")
    assert card.call(instance, x, 2000, WHOLE)[1] < 4000
    assert_array_equal(instance.whole(x)[0], y)
    assert instance.call([Chunk(64, 1, place=1, ordinal=2)], [y], WHOLE)[0] == FAILED
    assert b"CUDA device 2" in instance.message()


def test_parallel_filters(box):
    play(box, DECIMATOR, stays_on_the_card, obeys_a_named_device)


def converts_on_the_card():
    card, x = Card(), (256 * ints(100_000)).astype(np.int16)
    y, crossed = card.call(Instance(), x, len(x), WHOLE, dtype=np.int16)
    assert_allclose(y, smoothed(x, 8), atol=0.55)
    assert crossed < 4000


def test_narrow_samples(box):
    play(box, SMOOTHER.replace("COUNT", "8"), converts_on_the_card)


def runs_a_recurrence_and_finds_a_fault():
    """The signal is long enough for the pipeline's threads."""
    card, instance, x = Card(), Instance(), ints(1_500_000) | 1
    wanted = np.fix(500 / x).cumsum().astype(np.int32)
    y, crossed = card.call(instance, x, len(x), WHOLE)
    assert_array_equal(y, wanted)
    assert crossed < x.nbytes // 8
    x[7000] = 0
    assert_array_equal(card.call(instance, x[:9000], 9000, WHOLE, FAILED)[0], wanted[:7000])
    os.environ["CUDA_STAND_IN_FAIL"] = "cuMemcpyDtoDAsync"
    assert len(card.call(instance, x[:5000], 5000, WHOLE, FAILED)[0]) == 0
    del os.environ["CUDA_STAND_IN_FAIL"]
    assert_array_equal(card.call(instance, x[:5000], 5000, WHOLE)[0], wanted[:5000])


def test_state_and_failures(box):
    source = """
    int->int filter Divide { work pop 1 push 1 { push(500 / pop()); } }
    int->int filter Total { int total; work pop 1 push 1 { total += pop(); push(total); } }
    int->int pipeline Unit { add Divide(); add Total(); }"""
    play(box, source, runs_a_recurrence_and_finds_a_fault)


def gives_what_the_host_does():
    instance, x, wanted = Instance(), ints(30_000), np.zeros(30_000, np.int32)
    [count] = instance.call([x], [wanted], WHOLE)[2]
    assert_array_equal(Card().call(instance, x, len(x), WHOLE)[0], wanted[:count])


def test_dynamic_rates(box):
    play(box, SIEVE.replace("FRONT", "add Twice();"), gives_what_the_host_does)
