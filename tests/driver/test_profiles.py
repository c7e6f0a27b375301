"""Reading profiles, and calibration."""

import json

from support import COPY, MILLRACE, SOURCES, Case, shipped

COMMON = {"multiply_add_ns", "sine_ns", "load_ns", "barrier_ns", "launch_ns", "concurrent_kernels"}
COMMON |= {"memory_gb_per_second", "transfer_gb_per_second", "host_sine_ns", "host_write_ns"}


class Profiles(Case):
    def predict(self, *flags, status=0):
        self.write("program.str", COPY)
        return self.command(MILLRACE, "program.str", "--predict=json", *flags, status=status)

    def test_stored_profiles_open(self):
        self.write("program.str", COPY)
        for path in (SOURCES / "tests" / "formats").glob("profile-*.json"):
            stored = json.loads(path.read_text())
            done = self.command(MILLRACE, "program.str", "--profile", path, "--dump-graph")
            self.assertEqual(done.stderr, "")
            self.assertIn(
                f"mapped for {stored['name']}: {stored['compute_units']} compute units, "
                f"{stored['local_memory_bytes'] // 1024} KB local memory, "
                f"warp width {stored['warp_width']}",
                done.stdout.decode(),
            )

    def test_bad_profile(self):
        good = shipped("generic-cpu")
        lacking = {key: value for key, value in good.items() if key != "compute_units"}
        for profile, status, messages in [
            (good | {"warp_width": -1}, 1, ['"warp_width" must']),
            (good | {"sine_ns": -0.5}, 1, ['"sine_ns" must']),
            (good | {"host_read_ns": "fast"}, 1, ['"host_read_ns" must']),
            (good | {"idle_watts": 9, "busy_watts": 3}, 1, ['"busy_watts" must']),
            (good | {"version": 2}, 1, ['"version"']),
            (lacking, 1, ['"compute_units" is missing']),
            (lacking | {"compute_unit": 2}, 1, ['"compute_unit" is', 'mean "compute_units"']),
            (good | {"lanch_ns": 5}, 0, ['"lanch_ns" is ignored; did you mean "launch_ns"']),
            (good | {"comment": "mine"}, 0, ['"comment" is ignored\n']),
            ("{,}", 1, ["line 1"]),
        ]:
            self.write("bad.json", profile if isinstance(profile, str) else json.dumps(profile))
            done = self.predict("--profile", "bad.json", status=status)
            for message in messages:
                self.assertIn(message, done.stderr)

    def check_figures(self, profile, keys):
        for key in COMMON | keys:
            self.assertGreater(profile[key], 0, key)
            self.assertEqual(profile["sources"][key], "measured", key)
        self.assertEqual(profile["version"], 1)
        for check in profile["overlap_checks"]:
            self.assertIn(check["overlap"], ["none", "partial", "full"])
            self.assertGreater(min(check["predicted"], check["measured"]), 0)

    def test_a_calibration_is_stored_and_used(self):
        self.write("sys/class/hwmon/hwmon0/name", "board\n")
        self.write("sys/class/hwmon/hwmon0/power1_input", "20000000\n")
        self.assertIn("round 2 of", self.command(MILLRACE, "--calibrate", "--device", "cpu").stderr)
        (path,) = self.folder.glob("data/millrace/profiles/*")
        profile = json.loads(path.read_text())
        self.check_figures(profile, {"second_cache_ns", "stream_ns", "idle_watts", "busy_watts"})
        self.assertAlmostEqual(profile["idle_watts"], 20, delta=5)
        self.assertGreater(profile["sine_ns"], profile["multiply_add_ns"])

        def own(done):
            predictions = json.loads(done.stdout)["predictions"]
            return next(entry for entry in predictions if entry["profile"] == profile["name"])

        done = self.predict()
        self.assertEqual(done.stderr, "")
        self.assertEqual((own(done)["calibrated"], own(done)["power"]), (True, "measured"))
        for text, word in [(json.dumps(profile | {"driver": "older"}), "stale"), ("{", "damaged")]:
            path.write_text(text)
            done = self.predict()
            self.assertIn(f"{path} is {word}, and is ignored", done.stderr)
            self.assertFalse(own(done)["calibrated"])

    def test_calibration_of_work_groups(self):
        """A given profile's kind holds, so a CPU can stand in for a GPU."""
        sheet = shipped("arm-mali-g610") | {"max_work_group_size": 32, "work_items_per_unit": 64}
        self.write("sheet.json", json.dumps(sheet))
        words = ["--calibrate", "--device", "cpu", "--profile", "sheet.json", "-o", "mine.json"]
        self.assertIn("power is unavailable", self.command(MILLRACE, *words).stderr)
        profile = json.loads(self.read("mine.json"))
        self.check_figures(profile, {"memory_latency_ns"})
        self.assertEqual((profile["kind"], profile["registers_per_work_item"]), ("gpu", 64))
        self.assertEqual(profile["sources"]["busy_watts"], "assumed")
        self.assertEqual(self.predict("--profile", "mine.json").stderr, "")
        self.assertFalse(list(self.folder.glob("data/millrace/profiles/*")))

    def test_wrong_usage(self):
        self.write("program.str", COPY)
        for words, status, message in [
            (["--calibrate", "program.str"], 2, "a source file does not apply"),
            (["--calibrate", "--device", "host"], 2, "needs an OpenCL device"),
            (["--calibrate", "--device", "99"], 1, "no OpenCL device '99'"),
            (["--calibrate", "-o", "absent/p.json"], 1, "cannot write absent/p.json"),
            (["--calibrate", "--device=cpu", "--profile=generic-gpu"], 2, "is not a gpu"),
            (["program.str", "--tune=0"], 2, "at least 1"),
            (["program.str", "--tune", "--interpret"], 2, "--tune does not apply"),
            (["program.str", "--tune", "--knobs", "jam=2"], 2, "exclude each other"),
            (["program.str", "--knobs", "lanes=3"], 2, "lanes takes a power of two"),
            (["program.str", "--knobs", "lane=4"], 2, "'lane=4' is not"),
            (["program.str", "--objective", "power"], 2, "time or energy"),
            (["program.str", "--predict", "-o", "x"], 2, "-o does not apply"),
            (["program.str", "--input", "x"], 2, "option of the executable"),
        ]:
            self.assertIn(message, self.command(MILLRACE, *words, status=status).stderr)
