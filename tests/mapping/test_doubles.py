"""What doubles cost, and what becomes of a device that has none."""

import json
import math
import struct

import pytest

from tests.support import IS_THOROUGH, shipped

HEAVY = """void->void pipeline Main {
    add FileReader<float>("in.bin");
    add float->float filter {
        work pop 1 push 1 {
            double x = pop();
            for (int i = 0; i < 2000; i++) x = x * x * 0.25 + 0.125;
            push((float)x);
        }
    }
    add FileWriter<float>("out.bin");
}"""
ONLY_IN_INIT = HEAVY.replace("double x", "float x").replace("* 0.25", "* scale")
ONLY_IN_INIT = ONLY_IN_INIT.replace(
    "work", "float scale; init { double third = 1.0 / 3; scale = (float)third; } work"
)


def predict(box, source, profile):
    box.write("profile.json", profile)
    done = box.compile("--predict=json", "--profile=profile.json", source=source)
    return json.loads(done.stdout)["predictions"][0]


@pytest.mark.parametrize("name", ["generic-cpu", "nvidia-h100"])
def test_doubles_have_their_own_price(box, name):
    def slowdown(source):
        slow, fast = (shipped(name) | {"double_factor": factor} for factor in (64, 2))
        times = [predict(box, source, profile)["ns_per_iteration"] for profile in (slow, fast)]
        return times[0] / times[1]

    assert slowdown(HEAVY) > 4
    assert slowdown(ONLY_IN_INIT) == 1


@pytest.mark.parametrize("name", ["arm-mali-g610", "intel-arc-a770"])
def test_a_profile_without_doubles_leaves_them_to_the_host(box, name):
    assert "has no doubles" in predict(box, HEAVY, shipped(name))["bottleneck"]
    assert "has no doubles" not in predict(box, ONLY_IN_INIT, shipped(name))["bottleneck"]


@pytest.mark.pocl("pthread")
def test_a_device_without_doubles_is_passed_over(box, pose):
    env = pose(pthread={"doubles": 0})
    box.write("in.bin", bytes(400))
    box.build(HEAVY, "--profile=generic-gpu")
    box.run("--device=all", "--stats=stats.json", env=env)
    assert "has no doubles" in box.stats()["devices"][1]["reason"]
    assert (box.launches(), len(box.items("float"))) == (0, 100)
    assert "has no doubles" in box.run("--device=gpu", env=env, status=1).stderr
    box.build(ONLY_IN_INIT, "--profile=generic-gpu")
    box.run("--device=gpu", "--stats=stats.json", env=env)
    assert box.launches() > 0


WIDE_FILTERS = """
double->double filter Fir(int n) {
    double[n] h;
    init { for (int i = 0; i < n; i++) h[i] = sin(0.1 + i) / n; }
    work pop 1 peek n push 1 {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += h[i] * peek(i);
        push(sum);
        pop();
    }
}
double->double filter Leak { double y; work pop 1 push 1 { y = 0.9 * y + pop(); push(y); } }
long->long filter Mix { work pop 1 push 1 { push(pop() * 6364136223846793005L + 1); } }
"""


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("double", f"add Fir(9); add Fir({400 if IS_THOROUGH else 20}); add Leak();"),
        ("long", "add Mix();"),
    ],
)
def test_check_compares_wide_items(box, kind, body):
    values = [1e70 * math.sin(i * i) if kind == "double" else i for i in range(1200)]
    box.write("in.bin", struct.pack(f"1200{'d' if kind == 'double' else 'q'}", *values))
    source = f"""void->void pipeline Main {{
        add FileReader<{kind}>("in.bin"); {body} add FileWriter<{kind}>("out.bin");
    }}"""
    box.compile("--check", source=source + WIDE_FILTERS)
