"""The search, and what it stores. No outcome rests on a close race."""

import json
import os
import signal
import unittest

from support import COPY, MILLRACE, SOURCES, Case, pack, unpack

# Stands in for the C compiler, and spoils the plans of the first candidates, the default first.
SPOILER = """#!/bin/sh
[ -f replacement.c ] || exec cc "$@"
echo >>"$0.count"
case $(wc -l <"$0.count") in
1) sed -i 's/.batch = 0/.batch = 8/' replacement.c ;;
2) echo '__attribute__((constructor)) void spoil(void) { __builtin_trap(); }' >>replacement.c ;;
3) echo '__attribute__((constructor)) void spoil(void) { for (;;) sleep(1); }' >>replacement.c ;;
4) sed -i 's/12345/12399/' kernel_text.h ;;
*) sed -i 's/.batch = [0-9]*/.batch = 0/' replacement.c ;;
esac
exec cc "$@"
"""


class Tuning(Case):
    def setUp(self):
        super().setUp()
        self.write("program.str", COPY)
        (self.folder / "scratch").mkdir()
        self.environment["TMPDIR"] = str(self.folder / "scratch")

    def stored(self):
        return sorted(self.folder.glob("data/millrace/tunings/*"))

    def tuner(self, *flags, env=None):
        return self.start(MILLRACE, "program.str", "--device", "cpu", *flags, env=env)

    def read_until(self, process, phrase):
        text = ""
        while phrase not in text:
            line = process.stderr.readline().decode()
            self.assertTrue(line, f"no '{phrase}' in: {text}")
            text += line
        return text

    def spoiled_tuner(self):
        self.write("program.str", COPY.replace("+ 1", "+ 12345"))
        self.write("spoiler", SPOILER)
        (self.folder / "spoiler").chmod(0o755)
        env = {"CC": str(self.folder / "spoiler")}
        return self.tuner("--tune=600", "-o", "program", env=env)

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "plain cc cannot link a sanitized run time")
    def test_bad_candidates_are_dropped_and_ctrl_c_keeps_the_best(self):
        process = self.spoiled_tuner()
        text = self.read_until(process, "x, the best so far")
        for reason in ["it crashed", "it did not end within", "its output is wrong: item 0"]:
            self.assertIn(f"dropped, because {reason}", text)
        process.send_signal(signal.SIGINT)
        self.assertIn("using the tuning", process.communicate()[1].decode())
        self.assertEqual(process.returncode, 0)
        self.assertEqual(list((self.folder / "scratch").iterdir()), [])
        self.assertFalse((self.folder / "out.bin").exists())
        self.write("in.bin", pack("int", range(500)))
        self.command("./program", "--device", "cpu", "--stats=stats.json")
        self.assertEqual(unpack("int", self.read("out.bin")), list(range(12345, 12845)))
        self.assertTrue(self.stats()["tuned"])

    def test_a_stored_tuning_is_used_until_it_is_stale(self):
        self.write("out.bin", "precious")
        self.write("real.bin", pack("int", range(100)))
        self.build(COPY, "--tune=1", "--input", "real.bin")
        self.assertEqual(self.read("out.bin"), b"precious")
        (path,) = self.stored()
        fixture = json.loads((SOURCES / "tests" / "formats" / "tuning-1.json").read_text())
        keys = ["source", "program", "device", "driver", "compiler"]
        tuning = fixture | {key: json.loads(path.read_text())[key] for key in keys}

        def dump(source=COPY, *flags):
            self.write("program.str", source)
            done = self.command(MILLRACE, "program.str", "--dump-graph=json", *flags)
            return json.loads(done.stdout)["knobs"], done.stderr

        path.write_text(json.dumps(tuning))
        for source in [COPY, "\ufeff" + COPY.replace("\n", "\r\n")]:
            knobs, messages = dump(source)
            self.assertEqual(knobs, fixture["knobs"])
            self.assertIn(f"using the tuning {path}", messages)
        for flags in [["--knobs", "none"], ["-O1"], ["--profile", "generic-cpu"]]:
            self.assertEqual(dump(COPY, *flags), ("none", ""))
        for text, source, message in [
            (tuning, COPY.replace("+ 1", "+ 2"), "stale, and is ignored: the program"),
            (tuning | {"driver": "older"}, COPY, "stale, and is ignored: the driver"),
            (tuning | {"compiler": "0.0"}, COPY, "stale, and is ignored: another version"),
            (tuning | {"knobs": "lanes=5"}, COPY, "damaged, and is ignored: lanes"),
            ({"version": 1}, COPY, "damaged"),
            ('{"version": 1, "sou', COPY, "damaged"),
        ]:
            path.write_text(text if isinstance(text, str) else json.dumps(text))
            knobs, messages = dump(source)
            self.assertEqual(knobs, "none")
            self.assertIn(f"{path} is {message}", messages)

    def test_seeded_data_that_faults_asks_for_input(self):
        self.write("program.str", COPY.replace("pop() + 1", "1000 / pop()"))
        words = [MILLRACE, "program.str", "--tune=1"]
        messages = self.command(*words, status=1).stderr
        self.assertIn("give --tune a real file with --input", messages)
        self.assertIn("program.str:4", messages)
        self.assertFalse((self.folder / "a.out").exists())
        self.assertIn("absent", self.command(*words, "--input=absent", status=1).stderr)
        self.assertIn("regular file", self.command(*words, "--input=-", status=1).stderr)
        self.write("in.bin", pack("int", range(1, 50)))
        self.assertIn("using the tuning", self.command(*words, "--input=in.bin").stderr)

    def test_tuners_take_turns_and_a_killed_one_harms_nothing(self):
        self.build(COPY, "--tune=1")
        (path,) = self.stored()
        first = self.tuner("--tune=600")
        self.read_until(first, "the default: timed")
        second = self.tuner("--tune=1", "-O1")
        self.read_until(second, "waiting for another")
        first.kill()
        self.assertIn("using the tuning", second.communicate()[1].decode())
        self.assertEqual(len(self.stored()), 2)
        self.assertIn(f"using the tuning {path}", self.build(COPY).stderr)

    def test_it_starts_from_the_plan_that_would_run(self):
        twice = 'add splitjoin { split duplicate; for (int i = 0; i < 2; i++) add FileWriter<int>("/dev/null"); join roundrobin; }'
        source = COPY.replace('add FileWriter<int>("out.bin");', twice)
        self.build(
            source,
            "--tune=1",
            "--profile",
            "generic-gpu",
            "--profile",
            "generic-cpu",
            "--device",
            "cpu",
        )
        self.assertIn("generic-cpu", json.loads(self.stored()[0].read_text())["options"])

    def test_a_request_to_end_cleans_up(self):
        process = self.tuner("--tune=600")
        self.read_until(process, "tuning for")
        process.terminate()
        process.communicate()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(list((self.folder / "scratch").iterdir()), [])
        self.assertFalse((self.folder / "a.out").exists())
