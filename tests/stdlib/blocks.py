"""Runs streams of the dsp library, compiled, on NumPy arrays."""

import json

import numpy as np

DTYPES = {"float": "f4", "complex": "c8", "double": "f8", "dcomplex": "c16"}
DTYPES |= {"int": "i4", "long": "i8"}


def program(kinds, body):
    return f"import dsp;\n{kinds} pipeline Top {{ {body} }}"


class Block:
    """A pipeline, such as Block(box, "complex->float", "add Power();"), built once for the host.

    Building it also checks that a GPU's plan leaves nothing but the files on the host.
    """

    def __init__(self, box, kinds, body, *flags):
        self.box, self.source = box, program(kinds, body)
        self.kinds = kinds.split("->")
        self.name = f"block{len(list(box.folder.glob('block*')))}"
        built = box.compile("-o", self.name, "--profile", "generic-cpu", *flags, source=self.source)
        assert built.stderr == ""
        assert filters_on_host(box, *flags) == []

    def __call__(self, samples=None, *words):
        """Returns the output. A source takes None, and then "-i" and a count."""
        if samples is not None:
            self.box.write("in.bin", np.asarray(samples, DTYPES[self.kinds[0]]).tobytes())
            words = ("--input", "in.bin", *words)
        done = self.box.command(f"./{self.name}", "--device", "host", *words)
        assert done.stderr == ""
        return np.frombuffer(done.stdout, DTYPES[self.kinds[1]])


def filters_on_host(box, *flags):
    """The filters of program.str that a GPU's plan does not make kernels of."""
    graph = json.loads(box.compile("--dump-graph=json", "--profile", "generic-gpu", *flags).stdout)
    on_host = {each["id"] for each in graph["partitions"] if each["shape"] == "host"}
    names = [each["name"] for each in graph["filters"] if each["partition"] in on_host]
    return [name for name in names if not name.startswith(("FileReader", "FileWriter"))]


def refusal(box, kinds, body):
    """The first line of the error, which must be at the user's own line."""
    done = box.compile("--dump-graph", source=program(kinds, body), status=1)
    first = done.stderr.splitlines()[0]
    assert first.startswith("program.str:2:")
    return first
