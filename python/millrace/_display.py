"""What a stream shows of itself."""

import base64
from html import escape

from millrace._errors import CompileError
from millrace._library import Library
from millrace._recipe import Recipe


def signature(library: Library) -> str:
    sides = [library.inputs, library.outputs]
    taken, given = (", ".join(port.type for port in ports) or "void" for ports in sides)
    return f"{library.name}: {taken} -> {given}"


def _check_unchanged(recipe: Recipe, library: Library) -> None:
    """A dump comes from the source, so that must still be what was compiled."""
    if recipe.build()[0] != library.binary:
        raise CompileError(f"{library.name} has changed since it was compiled; compile it again")


def dump(recipe: Recipe, library: Library, form: str) -> str:
    _check_unchanged(recipe, library)
    return recipe.dump(form)


def _picture(recipe: Recipe) -> str:
    """As an image, the drawing can run no script and disturb no style. Without Graphviz there is
    none, and the text alone shows the graph."""
    try:
        drawing = base64.b64encode(recipe.dump("svg").encode()).decode()
    except CompileError:
        return ""
    return f'<img alt="graph" style="max-width:100%" src="data:image/svg+xml;base64,{drawing}">'


def html(recipe: Recipe, library: Library) -> str:
    try:
        text, picture = dump(recipe, library, "text"), _picture(recipe)
    except CompileError as error:
        text, picture = f"The graph cannot be shown: {error}", ""
    title = f"<p><code>{escape(signature(library))}</code></p>"
    return f"<div>{title}{picture}<pre>{escape(text)}</pre></div>"
