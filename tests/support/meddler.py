"""Makes a device fail, slow down or claim to be a GPU. tests/meddler.c lists the settings."""

import pytest

from tests.support import SOURCES


@pytest.fixture
def meddle(box):
    """A function from settings to the environment that applies them."""
    library, source = box.folder / "meddler.so", SOURCES / "tests" / "meddler.c"
    box.command("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{SOURCES}", source, "-o", library)

    def environment(**settings):
        named = {f"MEDDLE_{key.upper()}": str(value) for key, value in settings.items()}
        return {"LD_PRELOAD": str(library), **named}

    return environment
