"""NumPy's .npy files, against NumPy itself."""

import io

import numpy as np


def copy(kind, count=1):
    body = "push(pop());" * count
    return f"{kind}->{kind} filter Copy {{ work pop {count} push {count} {{ {body} }} }}"


def saved(array, version=None):
    np.lib.format.write_array(stream := io.BytesIO(), np.asanyarray(array), version)
    return stream.getvalue()


def from_file_and_pipe(box, source, data, *options, status=0):
    box.write("in.npy", data)
    for way in [["--input", "in.npy"], ["--input-format", "npy"]]:
        yield box.interpret(*way, *options, source=source, input=data, status=status)


def check(box, source, data, wanted):
    for done in from_file_and_pipe(box, source, data):
        assert done.stdout == wanted.tobytes()


def test_every_type(box):
    numbers = np.array([0.5, -0.25, 0, 3], "f4")
    for order in "<>":
        for dtype in ["f2", "f4", "f8"]:
            check(box, copy("float"), saved(numbers.astype(order + dtype)), numbers)
        for dtype in ["c8", "c16"]:
            check(box, copy("complex"), saved(numbers.view("c8").astype(order + dtype)), numbers)
        for dtype in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"]:
            array = np.array([0, 1, 100, -3 if "i" in dtype else 7]).astype(order + dtype)
            check(box, copy("int"), saved(array), array.astype("i4"))
    check(box, copy("float"), saved(np.array([16384], "i2")), np.float32(0.5))
    check(box, copy("float"), saved(np.array([16384], "i8")), np.float32(16384))


def test_shapes_orders_and_versions(box):
    cube = np.arange(24, dtype="f4").reshape(4, 3, 2)
    for version in [(1, 0), (2, 0), (3, 0)]:
        check(box, copy("float", 6), saved(np.asfortranarray(cube, ">f8"), version), cube)
    check(box, copy("complex"), saved(cube.reshape(12, 2)), cube)
    for array in [cube.reshape(1, 24), cube.reshape(24, 1), np.float32(7), np.zeros(0, "f4")]:
        check(box, copy("float"), saved(array), array)


def test_a_long_array_is_mapped_or_repeated(box):
    array = np.arange(200000, dtype="f4")
    box.write("in.npy", saved(array))
    box.build(copy("float"))
    assert box.run("--input", "in.npy", "--device", "host").stdout == array.tobytes()
    box.write("in.npy", saved(array[:3]))
    done = box.run("--input", "in.npy", "--device", "host", "--repeat", "-i", "6")
    assert done.stdout == 2 * array[:3].tobytes()


def test_output(box):
    for source, array in [
        (copy("float"), np.arange(5, dtype="f4")),
        (copy("int", 3), np.arange(6, dtype="i4").reshape(2, 3)),
        (copy("float"), np.arange(6, dtype="f4").reshape(3, 2)),
        (copy("complex"), np.arange(6, dtype="c8").reshape(3, 2)),
        (copy("complex"), np.array([1 + 2j, 3j], "c8")),
        (copy("float"), np.zeros(0, "f4")),
    ]:
        box.write("in.npy", saved(array))
        box.write("out.npy", "an older and longer file" * 20)
        box.interpret("--input", "in.npy", "--output", "out.npy", source=source)
        piped = box.interpret("--input", "in.npy", "--output-format", "npy").stdout
        assert box.read("out.npy") == piped == saved(array)


def test_bad_arrays_name_the_cause(box):
    whole = saved(np.ones(4, "c8"))
    np.savez(archive := io.BytesIO(), np.ones(4))
    for data, phrase in [
        (whole[:-3], "truncated: it has 29 of its array's 32 bytes"),
        (whole[:40], "header is truncated"),
        (whole + whole, "several arrays"),
        (whole.replace(b"(4,)", b"(-4)"), "damaged header"),
        (whole.replace(b"(4,), }" + b" " * 20, b"(" + b"9" * 22 + b",), "), "more elements"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "more than 64 KB"),
        (archive.getvalue(), "np.savez"),
        (saved(np.ones(4)), "real numbers"),
        (saved(["a"]), "text, dates or Python objects"),
        (saved(np.zeros(2, [("t", "f4")])), "named fields"),
    ]:
        for done in from_file_and_pipe(box, copy("complex"), data, status=1):
            assert phrase in done.stderr
