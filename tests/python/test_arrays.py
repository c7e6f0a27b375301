"""Every type of item; what becomes of another dtype or layout; and other libraries' arrays."""

import sys
import tracemalloc

import millrace
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.python.programs import FIR, REPEAT, TAPS, copying, fir, signal
from tests.python.tensor import Tensor


def check(stream, accepted, refused):
    """Takes pairs of an input and its result, and of an input and a phrase of its error."""
    for given, wanted in accepted:
        result = stream(given)
        assert type(result) is np.ndarray and result.dtype == stream.outputs[0].dtype
        assert result.shape == np.shape(wanted)
        assert_array_equal(result, wanted)
    for given, phrase in refused:
        with pytest.raises(millrace.InputError, match=phrase):
            stream(given)


def test_floats():
    x = signal(24)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)  # and read-only
    same = [x[::2], x[::-1], x.astype(">f4"), unaligned, x.reshape(4, 6).T, x.astype(np.float16)]
    same += [np.broadcast_to(x[0], 5), np.broadcast_to(x, (3, 24)), np.ma.array(x), range(3), []]
    same += [[1, 0.5], np.array([np.nan, -np.inf]), np.arange(3), np.array([True, False])]
    narrow = [
        (np.int16([-32768, 16384]), [-1, 0.5]),
        (np.array([-32768, 7, 16384], ">i2")[::2], [-1, 0.5]),
        (np.int8([-64]), [-0.5]),
        (b"\x00\xff", [-127.5 / 128, 127.5 / 128]),
    ]
    refused = [
        (np.array([1, 0.1]), r"change 0.1 .*astype\(np.float32\).*double"),
        ([1e300], "change 1e"),
        (np.array([2**60 + 1]), "change 1152921504606846977"),
        (np.uint16([1]), "no uint16"),
        (np.int32([1]), "no int32, which could be values or samples"),
        (x + 0j, "no complex"),
        (np.ma.masked_less(x, 0), "filled"),
        (["1"], "takes numbers"),
        (1.5, "an array, not float"),
        (None, "an array, not NoneType"),
        ([[1], [1, 2]], "equal length"),
    ]
    check(millrace.compile(copying("float")), [(each, each) for each in same] + narrow, refused)


def test_complex_numbers():
    iq, z = np.uint8([0, 255, 128, 127]), np.array([-127.5 + 127.5j, 0.5 - 0.5j]) / 128
    accepted = [(iq, z), (iq.reshape(2, 2), z), (np.stack([iq] * 3), [z] * 3), (z, z), ([], [])]
    accepted += [(iq.reshape(1, 2, 2), [z]), (np.float32([1, 2]), [1, 2])]
    accepted += [(np.int16([16384, -16384]), [0.5 - 0.5j])]
    refused = [(iq[:3], "3 is odd"), (np.array([0.1j]), "dcomplex")]
    check(millrace.compile(copying("complex")), accepted, refused)


INTS = np.array([-(2**31), 2**31 - 1])
NUMBERS = {
    "int": (
        [INTS, np.int16([-5]), np.uint8([200]), np.uint32([7]), [2.0], [True]],
        [(INTS + 1, "change 2147483648.*long"), (np.uint32([2**31]), "change"), ([0.5], "0.5")]
        + [([np.nan], "nan")],
    ),
    "long": ([[2**63 - 1], np.int32(INTS), np.uint8([200])], [(np.uint64([2**63]), "change")]),
    "double": ([[0.1], np.float32([0.1]), [2**53]], [([2**53 + 1], "change")]),
    "dcomplex": ([[0.1 + 0.3j], np.complex64([0.1j]), [0.1]], []),
    "bit": ([[0, 1], [True], np.int32([1])], [(np.uint8([2]), "unpackbits"), ([-1], "change")]),
    "boolean": ([[True, False], [0, 1], np.int32([1, 0])], [(np.int32([2]), "only 0 and 1")]),
    "int[2]": ([[[1, 2], [3, 4]], np.ones((3, 4, 2))], [([1, 2, 3, 4], r"shape \(count, 2\)")]),
}


@pytest.mark.parametrize("kind", NUMBERS)
def test_other_numbers(kind):
    accepted, refused = NUMBERS[kind]
    check(millrace.compile(copying(kind)), [(each, each) for each in accepted], refused)


def test_structs_are_structured_arrays():
    structs = "struct Tag { bit on; long id; } struct Item { int[2] n; Tag tag; complex z; }"
    stream = millrace.compile(copying("Item", structs).replace("pop());", "edit(pop()));") + """
        Item edit(Item item) { item.tag.id += item.n[1]; return item; }""")  # fmt: skip
    own = np.dtype([("n", "i4", 2), ("tag", [("on", "i4"), ("id", "i8")]), ("z", "c8")])
    x = np.array([([1, 2], (1, 2**40), 1j), ([3, 4], (0, -5), 2)], own)
    y = np.array([([1, 2], (1, 2**40 + 2), 1j), ([3, 4], (0, -1), 2)], own)
    loose = np.dtype([("z", ">c16"), ("n", "i8", 2), ("tag", [("id", "i8"), ("on", "?")])], True)
    other = np.array([(1j, [1, 2], (2**40, True)), (2, [3, 4], (-5, False))], loose)
    lossy = other.copy()
    lossy["z"] = 0.1
    accepted = [(x, y), (x[::-1], y[::-1]), (other, y), (np.stack([x, x]), np.stack([y, y]))]
    refused = [(lossy, "the field z"), (x[["n", "z"]], "structured"), ([1], "structured")]
    check(stream, accepted, refused)


def test_a_result_is_of_its_inputs_kind():
    stream, x = millrace.compile(FIR, taps=TAPS), signal(3, 40)
    for given in [x[0], x[0, ::2], x[0, :0], x[0].astype(np.float64)]:
        result = stream(Tensor.of(given))
        assert type(result) is Tensor
        assert_array_equal(result.numpy(), fir(given))
    pieces = [stream.process(Tensor.of(x[:, :9])), stream.process(Tensor.of(x[:, 9:]))]
    pieces = [piece.numpy() for piece in [*pieces, stream.finish()]]
    assert_array_equal(np.concatenate(pieces, 1), [fir(row) for row in x])
    room = np.zeros(30, np.float32)
    assert_array_equal(stream(x[0], out=Tensor.of(room)).numpy(), fir(x[0]))
    assert_array_equal(room[:19], fir(x[0]))
    assert millrace.compile(REPEAT)(Tensor.of(np.int32([2]))).numpy().tolist() == [30, 30]

    class Elsewhere(Tensor):
        def __dlpack_device__(self):
            return 10, 0

    with pytest.raises(millrace.InputError, match="neither on the host nor on a CUDA card"):
        stream(Elsewhere.of(x))


def test_an_input_is_neither_copied_nor_kept():
    stream, x = millrace.compile(FIR, taps=TAPS), signal(4, 250_000)
    for given in [x[0], x[:, 100:], x.astype(np.int16)]:
        references = sys.getrefcount(given)
        tracemalloc.start()
        result = stream(given)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < result.nbytes + 50_000 and sys.getrefcount(given) == references


def test_a_call_like_the_last_has_its_own_result_and_fault():
    stream = millrace.compile("int->int filter F { work pop 1 push 1 { push(60 / pop()); } }")
    first, second = stream(np.int32([1, 2, 3])), stream(np.int32([4, 5, 6]))
    assert (first.tolist(), second.tolist()) == ([60, 30, 20], [15, 12, 10])
    unaligned = np.frombuffer(b"\0" + np.int32([3, 2, 1]).tobytes(), np.int32, offset=1)
    assert stream(unaligned).tolist() == [20, 30, 60]
    stream(np.int32([1, 2, 3]))
    with pytest.raises(millrace.RunError, match="division by zero") as caught:
        stream(np.int32([6, 0, 1]))
    assert caught.value.output.tolist() == [10]


def test_a_faulting_call_runs_once(tmp_path):
    native = tmp_path / "count.c"
    native.write_text("int counted(int x) { static int calls; return x ? ++calls : !++calls; }")
    source = """native Tools { int counted(int x); }
    int->int filter F { work pop 1 push 1 { int n = Tools.counted(pop()); push(n * n / n); } }"""
    stream = millrace.compile(source, flags=[str(native)])
    assert stream(np.int32([1, 1])).tolist() == [1, 2]
    with pytest.raises(millrace.RunError, match="division by zero"):
        stream(np.int32([1, 0]))
    assert stream(np.int32([1, 1])).tolist() == [5, 6]
