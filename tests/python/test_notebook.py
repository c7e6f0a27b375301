"""The tutorial notebook, in a real kernel."""

import nbclient
import nbformat

from tests.support import SOURCES
from tests.support.sandbox import LIMIT_SECONDS


def test_the_tutorial(box, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(name, str(box.scratch))
    notebook = nbformat.read(SOURCES / "samples" / "tutorial.ipynb", 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, timeout=LIMIT_SECONDS, startup_timeout=LIMIT_SECONDS)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if "data" in output]
    assert sum("image/png" in each for each in shown) == 2
    (graph,) = (each["text/html"] for each in shown if "text/html" in each)
    assert "image/svg+xml" in graph and "rewrites" in graph and "Convolve" in graph
    assert "The ratio is" in outputs[-1].text
