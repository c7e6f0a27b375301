"""Runs the programs in programs/, errors/ and the manual, whose comments say what must happen.

// iterations: N            given as -i
// in.bin: TYPE VALUE...    an input file, if its name starts with "in"; else an expected output
// prints: WORD...          all of standard output; may repeat
// warning: LINE:COLUMN: TEXT
// fault: LINE:COLUMN: TEXT     the run must end with status 1, under GPU profiles too
// error: LINE:COLUMN: TEXT     the compiler must refuse the program; may repeat
// note: LINE:COLUMN: TEXT      one of the notes that follow the errors; may repeat
// kernels: none            otherwise a kernel must have run on the device
// also: FLAG...            a further build to test; may repeat
"""

import re
from collections import defaultdict

from support import GPU_PROFILES, IS_THOROUGH, MILLRACE, SOURCES, Case, pack, unpack


def read_directives(source):
    directives = defaultdict(list)
    for key, value in re.findall(r"^// ([a-z0-9.]+):(.*)$", source, re.MULTILINE):
        directives[key].append(value.strip())
    return directives


def typed_values(lines):
    kind, *words = " ".join(lines).split()
    return kind, [int(word) if kind == "int" else float(word) for word in words]


def printed_values(text):
    return [float(word) if re.fullmatch(r"-?\d+\.\d+", word) else word for word in text.split()]


class Programs(Case):
    def assert_messages(self, stderr, severity, wanted):
        found = re.findall(rf"^program\.str:(\d+:\d+): {severity}: (.*)$", stderr, re.MULTILINE)
        self.assertEqual([f"{place}: {text}" for place, text in found], wanted)

    def check_run(self, directives, *command):
        files = {name: typed_values(lines) for name, lines in directives.items() if "." in name}
        for name, (kind, values) in files.items():
            self.write(name, pack(kind, values) if name.startswith("in") else b"stale")
        limit = ["-i", *directives["iterations"]] if directives["iterations"] else []
        status = 1 if directives["fault"] else 0
        done = self.command(*command, *limit, "--stats=stats.json", status=status)
        self.assert_messages(done.stderr, "error", directives["fault"])
        wanted = printed_values(" ".join(directives["prints"]))
        self.assert_close(printed_values(done.stdout.decode()), wanted)
        for name, (kind, values) in files.items():
            self.assert_close(unpack(kind, self.read(name)), values)

    def check_program(self, source):
        directives = read_directives(source)
        self.write("program.str", source)
        self.check_run(directives, MILLRACE, "program.str", "--interpret")
        profiles = GPU_PROFILES if directives["fault"] and not directives["kernels"] else []
        if profiles and not IS_THOROUGH:
            profiles = [profiles[len(source) % len(profiles)]]
        for flags in ["", *directives["also"], *(f"--profile {name}" for name in profiles)]:
            built = self.build(source, *flags.split())
            self.assert_messages(built.stderr, "warning", directives["warning"])
            for device in ["host", "cpu"]:
                for batch in [[], ["--batch", "1"], ["--batch", "3"]]:
                    with self.subTest(flags=flags, device=device, batch=batch):
                        self.check_run(directives, "./program", "--device", device, *batch)
                        expects_kernels = device == "cpu" and not directives["kernels"]
                        self.assertEqual(self.launches() > 0, expects_kernels)

    def check_example(self, source):
        directives = read_directives(source)
        self.assertEqual(self.build(source).stderr, "")
        self.check_run(directives, MILLRACE, "program.str", "--interpret")
        self.check_run(directives, "./program", "--device", "cpu")

    def check_error(self, source):
        directives = read_directives(source)
        wanted = directives["error"]
        self.assertTrue(wanted)
        self.write("program.str", source)
        self.write("program", "precious")
        for action in [["-o", "program"], ["--interpret"], ["--dump-graph"]]:
            done = self.command(MILLRACE, "program.str", *action, status=1)
            self.assert_messages(done.stderr, "error", wanted)
            for note in directives["note"]:
                self.assertIn("program.str:" + note.replace(": ", ": note: ", 1), done.stderr)
            line = source.splitlines()[int(wanted[0].split(":")[0]) - 1]
            self.assertIn(f"\n{line}\n", done.stderr)
        self.assertEqual(self.read("program"), b"precious")


def add_tests(folder, check):
    for path in sorted((SOURCES / "tests" / folder).glob("*.str")):
        setattr(
            Programs, f"test_{folder}_{path.stem}", lambda self, p=path: check(self, p.read_text())
        )


add_tests("programs", Programs.check_program)
add_tests("errors", Programs.check_error)

MANUAL = (SOURCES / "docs" / "language.md").read_text()
for number, example in enumerate(re.findall(r"```streamit\n(.*?)```", MANUAL, re.DOTALL), 1):
    setattr(Programs, f"test_manual_{number}", lambda self, e=example: self.check_example(e))
