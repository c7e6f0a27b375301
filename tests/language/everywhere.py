"""What the tests of generics, modules, text and C's forms share."""

import re

from tests.support import MILLRACE
from tests.support.stand_in import use_stand_in


def each_way(box, source):
    """Yields commands that run the program: interpreted, on the host, and through both drivers."""
    warnings = box.build(source).stderr
    assert not warnings, warnings
    yield [MILLRACE, "program.str", "--interpret"]
    yield ["./program", "--device", "host"]
    for is_last in [False, True]:
        if is_last:
            use_stand_in(box)
        yield ["./program", "--device", box.device, "--stats=stats.json"]
        assert box.launches() > 0, f"no kernel ran on {box.device}"


def check_errors(box, source):
    """Each line that ends in `// TEXT` must give one error, which holds TEXT. No other line may."""
    stderr = box.compile("--dump-graph", source=source, status=1).stderr
    found = re.findall(r"^program\.str:(\d+):\d+: error: (.*)$", stderr, re.MULTILINE)
    found = sorted((int(line), text) for line, text in found)
    lines = enumerate(source.splitlines(), 1)
    wanted = [(number, line.split(" // ")[1]) for number, line in lines if " // " in line]
    assert [line for line, _ in found] == [line for line, _ in wanted], stderr
    for (_, text), (_, phrase) in zip(found, wanted, strict=True):
        assert phrase in text, stderr
    return stderr
