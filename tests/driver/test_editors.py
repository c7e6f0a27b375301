"""The files that highlight StreamIt in editors."""

import json
import re

import pytest

from tests.support import SOURCES

VSCODE = SOURCES / "share" / "vscode"
GRAMMAR = json.loads((VSCODE / "streamit.tmLanguage.json").read_text())
SCANNER = (SOURCES / "frontend" / "syntax" / "scanner.l").read_text()
KEYWORDS = set(re.findall(r"^([a-z]+) +return TOKEN_", SCANNER, re.MULTILINE))

# A line, and its highlighted pieces. Each has the start of its scope after an @.
LINES = {
    "import dsp.sync;": "import@keyword",
    'import "a.str";': 'import@keyword "a.str"@string',
    "private const long[] n;": "private@storage const@storage long@storage",
    "dcomplex->long filter F": "dcomplex@storage long@storage filter@keyword",
    "add Pair<long, dcomplex>(n);": "add@keyword long@storage dcomplex@storage",
    "n = (long)x;": "long@storage",
    "int long, const; import = private + f(long) * dcomplex[i];": "int@storage",
    "0xfeL 0b101 30L 1.5e-8f .5 2i x2": "0xfeL@constant 0b101@constant 30L@constant"
    " 1.5e-8f@constant .5@constant 2i@constant",
    "assert(c == '\"');": "assert@support '\"'@string",
    r'"\"//" //if': r'"\"//"@string //if@comment',
    "/*if*/ case pi:": "/*if*/@comment case@keyword pi@constant",
}


def pieces(line):
    """As in TextMate, the leftmost match wins, and of those the first pattern."""
    rules = [(re.compile(p.get("match") or p["begin"]), p) for p in GRAMMAR["patterns"]]
    position = 0
    while True:
        found = [(match, p) for regex, p in rules if (match := regex.search(line, position))]
        if not found:
            return
        match, pattern = min(found, key=lambda pair: pair[0].start())
        position = end_of(pattern, line, match.end()) if "end" in pattern else match.end()
        yield f"{line[match.start() : position]}@{pattern['name'].split('.')[0]}"


def end_of(region, line, start):
    inner = [GRAMMAR["repository"][p["include"][1:]]["match"] for p in region.get("patterns", [])]
    regex = re.compile("|".join([f"(?P<end>{region['end']})", *inner]))
    return next(match.end() for match in regex.finditer(line, start) if match.lastgroup)


@pytest.mark.parametrize("line", LINES)
def test_textmate_grammar(line):
    assert list(pieces(line)) == LINES[line].split()


def test_editors_know_every_keyword():
    vim = (SOURCES / "share" / "vim" / "syntax" / "streamit.vim").read_text()
    in_vim = " ".join(re.findall(r"^syntax keyword \w+ (.*)", vim, re.MULTILINE)).split()
    assert {"filter", "switch"} <= KEYWORDS <= set(in_vim)
    assert [word for word in in_vim if not list(pieces(word))] == []


def test_extension_names_files_that_are_installed():
    parts = json.loads((VSCODE / "package.json").read_text())["contributes"]
    (language,), (grammar,) = parts["languages"], parts["grammars"]
    assert (grammar["language"], grammar["scopeName"]) == (language["id"], GRAMMAR["scopeName"])
    for name in ["package.json", language["configuration"], grammar["path"]]:
        assert json.loads((VSCODE / name).read_text())
        assert str((VSCODE / name).relative_to(SOURCES)) in (SOURCES / "Makefile.am").read_text()
