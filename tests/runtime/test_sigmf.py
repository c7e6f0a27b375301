"""SigMF recordings and archives, in all the forms that the specification allows."""

import io
import json
import tarfile
import zipfile

import numpy as np

SAMPLES = np.array([0.5, -0.5, 0.25, -0.25], "f4")
SHORTS = (SAMPLES * 32768).astype("<i2").tobytes()
COPY = "complex->complex filter Copy { work pop 1 push 1 { push(pop()); } }"
HALVE = "complex->complex filter Halve { work pop 2 push 1 { push(pop()); pop(); } }"


def core(**keys):
    return {f"core:{key}": value for key, value in keys.items()}


def metadata(datatype="ci16_le", captures=(), annotations=(), **keys):
    whole = core(datatype=datatype, version="1.2.0", sample_rate=96000) | core(**keys)
    return json.dumps({"global": whole, "captures": captures, "annotations": annotations})


def record(box, description, data=SHORTS):
    box.write("in.sigmf-meta", description)
    box.write("in.sigmf-data", data)


def read(box, path="in.sigmf-meta", *options, source=COPY, **more):
    return box.interpret("--input", path, *options, source=source, **more)


def tar(members, mode="w"):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=mode) as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def test_every_datatype(box):
    for name in ["f32", "f64", "i32", "i16", "u32", "u16", "i8", "u8"]:
        kind, bits = name[0], int(name[1:])
        scale = 1 if kind == "f" else 2 ** (bits - 1)
        numbers = (SAMPLES.astype("f8") + (kind == "u")) * scale
        for form, suffix, order in [("c", "_le", "<"), ("r", "_be", ">")]:
            data = numbers.astype(f"{order}{kind}{bits // 8}").tobytes()
            record(box, metadata(form + name + suffix * (bits > 8)), data)
            done = read(box, source=COPY.replace("complex", "float"))
            # The centre of an unsigned range lies between two values.
            error = np.frombuffer(done.stdout, "f4") - SAMPLES
            assert abs(error).max() <= (kind == "u") * 0.5 / scale, name


def test_bytes_that_are_not_samples(box):
    captures = [core(sample_start=0, header_bytes=3), core(sample_start=1, header_bytes=2)]
    box.write("sub/a b.iq", b"HDR" + SHORTS[:4] + b"h2" + SHORTS[4:] + b"TAIL!")
    box.write("sub/in.SIGMF-META", metadata(captures=captures, trailing_bytes=5, dataset="a b.iq"))
    assert read(box, "sub/in.SIGMF-META", "--repeat", "-i", "4").stdout == 2 * SAMPLES.tobytes()
    done = read(box, "sub/in.SIGMF-META", "--output", "sub/in.SIGMF-DATA", status=1)
    assert "also an input" in done.stderr


def test_metadata_as_people_save_it(box):
    text = metadata(sample_rate="96000", num_channels=1.0, offset=None).replace("1.2.0", "\xe9")
    for encoding in ["utf-8-sig", "utf-16", "cp1252"]:
        record(box, text.encode(encoding))
        assert read(box, "in.sigmf-data").stdout == SAMPLES.tobytes()
    record(box, metadata("cf64_le"))
    assert read(box, "in.sigmf-data", "--input-format", "cs16").stdout == SAMPLES.tobytes()


def test_bad_metadata_names_the_cause(box):
    for description, phrase in [
        (metadata("ci16"), "datatype 'ci16'"),
        (metadata("ri16_le"), "holds real samples"),
        (metadata(trailing_bytes=9), "truncated"),
        (metadata(captures=[core(sample_start=3, header_bytes=1)]), "truncated"),
        (metadata(captures=[core(header_bytes=-1)]), "core:header_bytes"),
        (metadata(num_channels=5000), "from 1 to 1024"),
        (metadata(Trailing_Bytes=4), "lower case"),
        (metadata(dataset="../in.iq"), "same folder"),
        (metadata(dataset="gone.iq"), "cannot read gone.iq"),
        (metadata(metadata_only=True), "without samples"),
        ("{\n,", "line 2: this is not JSON"),
    ]:
        record(box, description)
        assert phrase in read(box, status=1).stderr
    with open(box.folder / "in.sigmf-meta", "wb") as file:
        file.truncate(1 << 32)
    assert "more than 64 MB" in read(box, status=1).stderr


def test_archives(box):
    members = {"\xe9/._a.sigmf-meta": b"\0", "\xe9/a.sigmf-data": SHORTS + b"!"}
    members["\xe9/a.sigmf-meta"] = metadata(trailing_bytes=1).encode()
    box.write("in.sigmf", tar(members))
    box.write("in.sigmf.gz", tar(members, "w:gz"))
    box.write("in.sigmf.xz", tar(members, "w:xz"))
    with zipfile.ZipFile(box.folder / "in.sigmf.zip", "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    for extension in ["", ".gz", ".xz", ".zip"]:
        done = read(box, "in.sigmf" + extension, "--repeat", "-i", "4")
        assert done.stdout == 2 * SAMPLES.tobytes()
        read(box, "in.sigmf", "--output", "out.sigmf" + extension)
        assert read(box, "out.sigmf" + extension).stdout == SAMPLES.tobytes()
    formats = ["--input-format", "sigmf", "--output-format", "sigmf"]
    piped = read(box, "-", *formats, input=tar(members)).stdout
    for data, name in [(box.read("out.sigmf"), "out"), (piped, "recording")]:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            assert archive.extractfile(f"{name}/{name}.sigmf-data").read() == SAMPLES.tobytes()
            written = json.load(archive.extractfile(f"{name}/{name}.sigmf-meta"))
        assert written["global"]["core:datatype"] == "cf32_le"


def test_bad_archives_name_the_cause(box):
    description = metadata().encode()
    for data, phrase in [
        (tar({"a.sigmf-meta": description, "a.sigmf-data": SHORTS * 999})[:4000], "truncated"),
        (tar({"a.sigmf-meta": description}), "lacks its samples"),
        (tar({"a.sigmf-meta": description, "b.sigmf-meta": description}), "several recordings"),
        (tar({"a.txt": b""}), "no file that ends in .sigmf-meta"),
        (SHORTS * 99, "not an archive"),
    ]:
        box.write("in.sigmf", data)
        assert phrase in read(box, "in.sigmf", status=1).stderr


def test_output_keeps_what_still_holds(box):
    tuned = core(frequency=99.5e6, datetime="2024-05-01T10:00:00Z")
    captures = [tuned | core(sample_start=0, header_bytes=4), core(sample_start=4, frequency=1e8)]
    notes = [core(sample_start=2, sample_count=40, label="call"), core(sample_start=90)]
    record(box, metadata("ci16_be", captures, notes, hw="RTL", sha512="0" * 128), bytes(36))
    read(box, "in.sigmf-meta", "--output", "out.sigmf-meta", "--output-format", "cs8", source=HALVE)
    assert box.read("out.sigmf-data") == bytes(8)
    assert box.read_json("out.sigmf-meta") == {
        "global": core(datatype="ci8", version="1.2.0", num_channels=1, sample_rate=48000)
        | core(recorder="Millrace", hw="RTL"),
        "captures": [tuned | core(sample_start=0), core(sample_start=2, frequency=1e8)],
        "annotations": [core(sample_start=1, sample_count=3, label="call")],
    }


def test_annotations_cross_a_declared_average(box):
    source = "complex->complex filter Half { work pop 2 push [0, 1, 2] { push(pop()); pop(); } }"
    record(box, metadata(annotations=[core(sample_start=4)]), bytes(32))
    read(box, "in.sigmf-meta", "--output", "out.sigmf-meta", source=source)
    assert box.read_json("out.sigmf-meta")["annotations"] == [core(sample_start=2)]


def test_channels_are_kept_apart(box):
    description = metadata(num_channels=2, annotations=[core(sample_start=2)])
    record(box, description, SHORTS + bytes(8) + SHORTS + bytes(8))
    for options, channels in [["each", 2], ["mix", 1]]:
        read(
            box, "in.sigmf-meta", "--output", "out.sigmf-meta", "--channels", options, source=HALVE
        )
        wanted = SAMPLES.reshape(2 // channels, -1).mean(0)
        assert box.read("out.sigmf-data") == 2 * wanted.tobytes()
        written = box.read_json("out.sigmf-meta")
        assert written["global"]["core:num_channels"] == channels
        assert written["annotations"] == [core(sample_start=1)]


def test_a_failed_run_keeps_the_old_recording(box):
    names = ["old.sigmf-meta", "old.sigmf-data", "old.sigmf"]
    for name in names:
        box.write(name, "precious")
    for name in names:
        read(box, "-", "--input-format", "text", "--output", name, input=b"oops", status=1)
    assert [box.read(name) for name in names] == [b"precious"] * 3
