"""Numbers as text, as people, spreadsheets and instruments save them."""

import io
import math
from subprocess import PIPE

import numpy as np

from tests.support import MILLRACE, pack, unpack
from tests.support.sandbox import read_until

VOLTS = [0.5, -1250.5, 0.25]


def through(kind="float", rates="pop 1 push 1", body="push(pop());"):
    return f"{kind}->{kind} filter Through {{ work {rates} {{ {body} }} }}"


PAIRS = through("float", "pop 2 push 2", "push(pop()); push(pop());")


def read(box, text, *options, name="in.csv", source=None, status=0):
    box.write(name, text)
    return box.interpret("--input", name, *options, source=source or through(), status=status)


def values(box, text, *options, **more):
    return unpack("float", read(box, text, *options, **more).stdout)


def test_lists(box):
    for text in [
        b"1.5 -2\t3e2,4",
        b"\xef\xbb\xbf1.5,-2\r\n\r\n300,4,,\r\n",
        b"# caf\xe9, 5\r1.5\r-2 # more\r+300\r4.\r",
        b'"1.5";"-2"\n3E+02;4\n',
        b"1.5,-2\n300;4\n",
        b"\t1.5\t\t-2\n\t300\t4\n",
        b"1.5, -2, 300,\n4,\n",
        b"1,5;-2\n300;4\n;\n",
        b"1,5\t-2\n300\t4\n",
        b'"1,5","-2"\n"300","4"\n',
        "1.5\t\u22122\r\n300\t4\r\n".encode("utf-16"),
        "\ufeff1.5\n-2\n300\n4".encode("utf-16-be"),
        "Bench test 4\n\nLevel (dB V)\n1.5\n-2\n\n300\n4\n",
        "Pegel\n1,5\n-2\n300\n4\n",
        "# time volts\n1.5 -2\n300 4\n",
    ]:
        assert values(box, text, name="in.TXT") == [1.5, -2, 300, 4], text


def test_a_column_of_a_table(box):
    plain = "time,Volts\n0,0.5\n1,-1250.5\n2,0.25\n"
    for text in [
        plain,
        plain.replace(",", "\t"),
        plain.replace(",", "  "),
        plain.replace("\n", ",\r\n") + ",,\r\n",
        "".join(f",{line}\n" for line in plain.split()),
        "# " + plain,
        "sep=;\n" + plain.replace(",", ";").replace(".", ","),
        "Model,DS1054\nRate,48000\n\n" + plain,
        plain.replace("Volts", "Volts\ns,V"),
        plain.replace("Volts", "Volts\n-,"),
        "t;volts\n0,1;0.5\n0,2;-1250.5\n0,3;0.25\n",
        plain.replace("time", "Bin #"),
        "Gain: 2.5\n" + plain,
        "X,Volts,Start,Step,\nSequence,V,-6e-3,1e-5\n0,0.5,\n1,-1250.5,\n2,0.25,\n",
        "Time (s)  VOLTS (V)\n0 0.5\n1 -1250.5\n2 0.25\n",
        b"T \xb0C;volts\n20,5;0,5\n;-1.250,5\n#NV;0,25\n",
        'Rate,10\n\nwhen,volts,note\n10:00,0.5,"a,\n""b"""\n10:01,"-1,250.5",\n10:02,0.25,no. #3\n',
    ]:
        assert values(box, text, "--columns", "volts") == VOLTS, text
    assert values(box, "0,0.5\n1,-1250.5\n2,0.25\n", "--columns", "2") == VOLTS
    assert values(box, "a;\u00c9t\u00e9\n1;2\n", "--columns", "\u00e9T\u00c9") == [2]
    assert values(box, "a,b,c\n1,2,3\n", "--columns", "c, 1", source=PAIRS) == [3, 1]
    assert values(box, plain, source=PAIRS) == [0, 0.5, 1, -1250.5, 2, 0.25]


def test_columns_that_cannot_be_chosen(box):
    for text, options, phrase in [
        ("t,v\n1,2\n", [], "2 columns: 't', 'v'; choose with --columns"),
        ("t,v\n1,2\n", ["--columns", "w"], "names 'w', but the table has 2: 't', 'v'"),
        ("1,2\n", ["--columns", "3"], "has 2, without headings"),
        ("v,V\n1,2\n", ["--columns", "v"], "several columns are called 'v'"),
        ("t,v\n0,0,0,5\n0,1,0,25\n", ["--columns", "2"], "line 2: this row has 4 cells"),
        ("t,v\n0,1\n1,2\nTotal,3\n", ["--columns", "v"], "line 4: the row 'Total'"),
        ("t,v\n10:00,oops\n10:01,2\n", ["--columns", "v"], "line 2: expected a number"),
        ("name,v\na,oops\nb,2\n", ["--columns", "v"], "line 2: expected a number"),
        ("t,v\n0,\n1,\n", ["--columns", "v"], "line 2: the cell in column 2 is empty"),
    ]:
        assert phrase in read(box, text, *options, status=1).stderr
    assert "--columns" in read(box, b"", "--columns", "1", name="in.f32", status=2).stderr


def test_a_cell_that_is_no_number_is_an_error_wherever_it_stands(box):
    for delimiter in ",;\t":
        for bad in ["", "#N/A", "#NV", "#WERT!", "#####", "n/a", "Err:502", "5 V"]:
            for heading, row, column in [(0, 0, 0), (0, 0, 1), (1, 0, 1), (0, 1, 0), (1, 2, 1)]:
                rows = [["1.5", "2"], ["3", "4"], ["5", "6"]]
                rows[row][column] = bad
                text = "\n".join(map(delimiter.join, [["a", "b"]] * heading + rows))
                done = read(box, text, source=PAIRS, status=1)
                assert f"line {heading + row + 1}:" in done.stderr, text


def test_bad_text_names_the_cause(box):
    for text, kind, phrase in [
        ("time,level\n", "float", "line 1: expected a number, not 'time'"),
        ("v\n#DIV/0!\n1\n", "float", "line 2: a cell holds the error '#DIV/0!'"),
        ('v\n1\n""\n2\n', "float", "line 3: the cell in column 1 is empty"),
        ("v\nabout 0.5\n1\n", "float", "line 2: expected a number"),
        ("1.5;2\r\n\r\n1,5;2,5\r\n", "float", "line 3: the decimal mark here is a point"),
        ("v\n50%\n", "float", "line 2: expected a number, not '50%'"),
        ("0.5\n-1.#IND\n2\n", "float", "line 2: expected a number, not '-1.#IND'"),
        ("3.0\n2.5\n", "int", "line 2: expected a whole number"),
        ('1\n"2\n3\n', "int", "line 2: a quotation mark is never closed"),
        ("\x01\x02", "float", "this is not text"),
        ("1\n2\n".encode("utf-16-le"), "float", "byte-order mark"),
    ]:
        assert phrase in read(box, text, source=through(kind), status=1).stderr
    assert "line 2: this row has 1" in read(box, "1 2\n3\n4 5\n", source=PAIRS, status=1).stderr
    assert "line 2: this row has 1" in read(box, "1 2\n3\n4 5\n").stderr


def test_a_doubtful_line_gets_a_warning(box):
    for text, options, phrase in [
        ("level\nOVLD\n0.5\n", [], "line 2: this word is skipped"),
        ("v\n0.5\n#YOK\n1\n", [], "line 3: this line is skipped as a comment"),
        ("Time,1,2\n0.1,0.5,4\n", ["--columns", "2"], "line 1: this line starts like headings"),
        ("# t,v\n0.1,0.5\n0.2,4\n", [], "headings for 2 columns in a comment"),
    ]:
        assert phrase in read(box, text, *options).stderr
    for text in [
        "level\nmV\n0.5\n",
        "level\n(furlongs)\n0.5\n",
        "Rate: 10\nlevel\n0.5\n",
        "v\n0.5\n# Gap\n#Second take follows\n1\n",
        "# made by hand\n0.1,0.5\n0.2,4\n",
    ]:
        assert not read(box, text).stderr, text


def test_doubtful_commas(box):
    for text, point, comma in [
        ("1,5\n2,25\n", [1, 5, 2, 25], [1.5, 2.25]),
        ('"1,250"\n"3"\n', [1250, 3], [1.25, 3]),
    ]:
        assert "--decimal-mark" in read(box, text, status=1).stderr
        assert values(box, text, "--decimal-mark", "point") == point
        assert values(box, text, "--decimal-mark", "comma") == comma
    assert values(box, '"1,250"\n"1,000.5"\n') == [1250, 1000.5]
    assert "line 1: the point in '1.250'" in read(box, "0;1.250\n1;3\n").stderr
    assert values(box, "1,5\n-0,25\n") == [1.5, -0.25]
    assert values(box, "1,5\n2,25\n", source=PAIRS) == [1, 5, 2, 25]
    assert unpack("int", read(box, "1,5\n2,25\n", source=through("int")).stdout) == [1, 5, 2, 25]


def test_rows_stay_rows(box):
    sums = through("float", "pop 3 push 2", "push(pop() + pop()); push(pop());")
    for text, source, name, wanted in [
        ("a,b,c\n1,2,3\n4,5,6\n", sums, "out.csv", b"3,3\n9,6\n"),
        ("1 2 3\n4 5 6\n", sums, "out.tsv", b"3\t3\n9\t6\n"),
        ("1.5,2\n3,4\n", through(), "out.csv", b"1.5,2\n3,4\n"),
        ("1.5,2\n3,4\n", through(), "out.txt", b"1.5\n2\n3\n4\n"),
    ]:
        read(box, text, "--output", name, source=source)
        assert box.read(name) == wanted
    sums = through("float", "pop 1 peek 2 push 1", "push(peek(1) + pop());")
    for text, options in [
        ("t,a,b\n0,1,10\n1,2,20\n2,3,30\n", ["--columns", "a,b"]),
        ("1 10\n2 20\n3 30\n", ["--channels", "each"]),
    ]:
        read(box, text, *options, "--output", "out.csv", source=sums)
        assert box.read("out.csv") == b"3,30\n5,50\n"
    arrays = "float->float[2] filter A { work pop 1 push 1 { float[2] a = {pop(), 0}; push(a); } }"
    assert read(box, "1\n2\n", "--output-format", "text", source=arrays).stdout == b"1 0\n2 0\n"
    items = pack("float", [0.1, -1e-20, math.inf, 3])
    box.interpret("--output", "out.csv", source=through("complex"), input=items)
    assert box.read("out.csv") == b"0.100000001,-9.99999968e-21\ninf,3\n"


def test_long_files_and_lines(box):
    numbers = [i + 0.5 for i in range(150000)]
    for delimiter in [" ", ", ", ";"]:
        assert values(box, delimiter.join(map(str, numbers))) == numbers
    table = "n;v\r\n" + "".join(f"{i};{i},5\r\n" for i in range(9000))
    assert values(box, table.encode("utf-16"), "--columns", "v") == numbers[:9000]
    assert "line 9002:" in read(box, table + "1;\r\n", "--columns", "v", status=1).stderr
    assert values(box, "v\n1\n2\n", "--repeat", "-i", "5") == [1, 2, 1, 2, 1]


def test_limits(box):
    for text, phrase in [
        ("title\n" * 200000, "no number in the first"),
        ("1\n" * 9000 + "x" * 1100000, "at most 1 MB"),
        ("a,b\n" + "1,2\n" * 9000 + "1," * 70000, "at most 65536 cells"),
    ]:
        assert phrase in read(box, text, source=PAIRS, status=1).stderr


def test_a_pipe_flows(box):
    box.write("program.str", through())
    for options, exchanges in [
        ([], [(b"1 ", b"1\n"), (b"2 3", b"2\n"), (b"4\n", b"34\n")]),
        ([], [(b"1.5,2,", b"1.5\n2\n"), (b"3\r", b"3\n")]),
        ([], [(b"1;2\n", b"1\n2\n"), (b"3,5;", b"3.5\n"), (b"4\n", b"4\n")]),
        (["--columns", "v"], [(b"Test\nt;v\n0;1,5\n", b"1.5\n"), (b"1;2\n", b"2\n")]),
    ]:
        formats = ["--input-format", "text", "--output-format", "text"]
        run = box.start(MILLRACE, "program.str", "--interpret", *formats, *options, stdout=PIPE)
        for sent, wanted in exchanges:
            run.send(sent)
            assert read_until(run.stdout, len(wanted)) == wanted
        assert run.finish() == ""


TAPS = """
void->void filter Top {
    %s[3] taps = init_array_1D_%s("taps.txt", 3);
    work { println((int)(2 * taps[iter()])); }
}
"""


def read_taps(box, kind, contents, status=0):
    box.write("taps.txt", contents)
    return box.interpret("-i3", source=TAPS % (kind, kind), status=status)


def saved(save, *arguments, **options):
    save(stream := io.BytesIO(), *arguments, **options)
    return stream.getvalue()


def test_taps_as_saved(box):
    taps = np.array([1, -2, 30])
    for kind, contents in [
        ("float", "\ufeff1\r\n-2\r\n30"),
        ("int", " 1 \r\r-2\t\r030\r\r"),
        ("int", "1.000e+00\n-2.0\n+30\n".encode("utf-16")),
        ("float", saved(np.savetxt, taps, header="low pass")),
        ("float", saved(np.savetxt, [taps], delimiter=",")),
        ("float", saved(np.save, taps.astype(">f8"))),
        ("int", saved(np.save, taps.astype("i2"))),
        ("float", "[ 1. -2.\n 30.]\n"),
        ("float", "h = [1, -2, 30];"),
        ("float", "static float taps[3] = {\n  1.0f, -2.0f, // centre\n  30.0f\n};\n"),
        ("float", "% Generated by MATLAB 9.1\n% Length : 3\n\nNumerator:\n1\n-2\n30\n"),
        ("float", ",0\n0,1\n1,-2\n2,30\n"),
        ("float", "FIR Filter (real)\n-----\nLength : 3\nStable : Yes\n \nNumerator:\n 1 \n-2\n30"),
        ("float", "restype,fir\r\nfs,32000.0\r\nntaps,3\r\ntaps,1.0,-2.0,30.0\r\n"),
        ("float", "n,h\n0,1\n1,-2\n2,30\n"),
        ("float", "1,2\n-2\n30,1\n"),
    ]:
        done = read_taps(box, kind, contents)
        assert (done.stdout, done.stderr) == (b"2\n-4\n60\n", ""), contents
    assert "the first 3 are used" in read_taps(box, "int", "1\n2\n3\n4\n").stderr


def test_taps_beside_the_source(box):
    box.write("lib/top.str", TAPS % ("int", "int"))
    box.write("lib/taps.txt", "1 2 3")
    assert box.millrace("lib/top.str", "--interpret", "-i1").stdout == b"2\n"
    box.write("taps.txt", "4 5 6")
    assert box.millrace("lib/top.str", "--interpret", "-i1").stdout == b"8\n"


def test_bad_taps(box):
    for kind, contents, message in [
        ("int", "1\n2\n", "taps.txt has only 2 of the 3 numbers needed"),
        ("int", "1\n2.5\n3\n", "line 2 of taps.txt: expected a whole number of 32 bits, not '2.5'"),
        ("float", "1,5\n2,5\n3,5\n4,5\n", "decimal mark"),
        ("float", "0.1 1\n0.2 2\n0.3 3\n", "6 numbers in 2 columns"),
        ("float", saved(np.save, np.ones(3))[:-1], "truncated"),
    ]:
        stderr = read_taps(box, kind, contents, status=1).stderr
        assert stderr.startswith("program.str:3:") and message in stderr
