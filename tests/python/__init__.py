"""Tests of the Python package, which they import from the build folder."""

import sys

from tests.support import BUILD

PACKAGE = BUILD / "package"
sys.path.insert(0, str(PACKAGE))
