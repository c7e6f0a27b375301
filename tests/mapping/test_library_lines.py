"""Dumps name a library's file with its line, after the user's own."""

LIBRARY = """// A filter that no kernel can run.
int->int filter Chatty { work pop 1 push 1 { int x = pop(); println(x); push(x); } }
"""
PROGRAM = """import "parts.str";
void->void pipeline Main {
    add FileReader<int>("in.bin");
    add Chatty();
    add FileWriter<int>("out.bin");
}"""


def test_dumps_lead_with_the_users_line(box):
    box.write("parts.str", LIBRARY)
    text = box.compile("--dump-graph=text", source=PROGRAM).stdout.decode()
    assert "4 (parts.str:2)" in text
    assert "Chatty (line 4, from parts.str:2) prints" in " ".join(text.split())
    reader, chatty, _ = box.graph(PROGRAM)["filters"]
    assert "origin" not in reader
    assert (chatty["source"], chatty["line"]) == ("parts.str", 2)
    assert chatty["origin"] == {"source": "program.str", "line": 4}
