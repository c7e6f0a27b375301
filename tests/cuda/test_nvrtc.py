"""NVIDIA's own compiler, on the kernels that the tests build."""

import pytest

from tests.support import nvrtc, sample

pytestmark = pytest.mark.nvrtc


def test_plans_are_found_in_the_cache(box):
    cache = box.environment["XDG_CACHE_HOME"] = str(box.folder / "cache")
    box.build(
        sample("fm"), "--profile=generic-gpu", "--profile=nvidia-h100", "--profile=generic-cpu"
    )
    assert nvrtc.check_new_plans(cache) == 2
    text = next(box.folder.glob("cache/nvrtc/*.cu")).read_bytes()
    assert "missing" in nvrtc.errors_in(text + b"__global__ void wrong() { missing(); }")
