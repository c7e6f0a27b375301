"""Arrays on a card. The stand-in for CUDA's driver crashes a host that follows a device pointer,
delays all work until something waits for it, and reports what is never released."""

import textwrap

import pytest

ON_A_CARD = """
import contextlib, gc, sys
from numpy.testing import assert_array_equal
from tests.python.programs import FIR, REPEAT, TAPS, copying, fir, signal
from tests.python.tensor import Tensor, the_card

def main(card):
{}

card = the_card({})
main(card)
gc.collect()
card.close()
"""


def on_a_card(body, ordinal=0):
    return ON_A_CARD.format(textwrap.indent(textwrap.dedent(body), "    "), ordinal)


@pytest.mark.stand_in("", "uuid=second")
def test_a_result_stays_on_its_inputs_card(box, script):
    body = """
        stream, x = millrace.compile(FIR, taps=TAPS), signal(2, 3001)
        y = stream(card.upload(x[0]))
        assert type(y) is Tensor and y.card is card
        assert_array_equal(stream(y).numpy(), fir(fir(x[0])))
        assert_array_equal(stream(card.upload(x)).numpy(), [fir(row) for row in x])
        assert_array_equal(stream(card.upload(x[0].astype("i2"))).numpy(), fir(x[0]) / 32768)
        pieces = [stream.process(card.upload(part)) for part in np.split(x[0], [0, 3, 2000])]
        pieces = [piece.numpy() for piece in [*pieces, stream.finish()]]
        assert_array_equal(np.concatenate(pieces), fir(x[0]))
        room = card.upload(np.zeros(2000, "f4"))
        assert stream(card.upload(x[1]), out=room).address == room.address
        assert_array_equal(room.numpy()[:1499], fir(x[1]))
        assert_array_equal(stream(x[1]), fir(x[1]))

        strided = card.upload(x[0])
        strided.shape, strided.strides = (1000,), (8,)
        for given in [strided, card.upload(x.astype("f8"))]:
            with contextlib.suppress(millrace.InputError):
                stream(given)
                sys.exit("it was not refused")

        class Bare:
            __dlpack__, __dlpack_device__ = y.__dlpack__, y.__dlpack_device__

        bare = stream(Bare())
        assert type(bare) is millrace.Array and bare.shape == (748,)
        borrowed = Tensor.from_dlpack(bare)
        del stream, bare
        assert_array_equal(borrowed.numpy(), fir(fir(x[0])))
    """
    assert box.command(*script(on_a_card(body, ordinal=1))).stderr == ""


@pytest.mark.stand_in
def test_dynamic_rates_structs_and_faults(box, script):
    body = """
        stream, x = millrace.compile(REPEAT), np.arange(1, 61, dtype="i4").repeat(3)
        assert_array_equal(stream(card.upload(x)).numpy(), np.repeat(60 // x, x))
        try:
            stream(card.upload(np.int32([2, 0])))
        except millrace.RunError as error:
            print(error, error.output.numpy())
        pairs = millrace.compile(copying("Pair", "struct Pair { int a; int b; }"))
        items = x.view("u1").reshape(-1, 8)
        assert_array_equal(pairs(card.upload(items)).numpy(), items)
    """
    done = box.command(*script(on_a_card(body)))
    assert b"60 / n;" in done.stdout and done.stdout.endswith(b"[30 30]\n") and done.stderr == ""
