"""Makes the folder that holds everything a run needs. It takes a build of Millrace and a compiler."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

from programs import ASPLOS, REVISION, fetch

ROOT = Path(__file__).resolve().parents[2]
MOST_BYTES = 60_000_000
MOST_CASE_BYTES = 1 << 19
# Millrace loads these when it needs them. libarchive is left out, since it brings 30 MB of ICU.
LOADED = ["libOpenCL.so.1", "libcsv.so.3", "libsndfile.so.1", "libmpg123.so.0"]
GLIBC = r"(ld-|lib(c|m|dl|pthread|rt|resolv|mvec)\.so)"


def run(*words: object) -> str:
    done = subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"cannot pack, since {words[0]} failed")
    return done.stdout


def place(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def copy_scripts(source: Path, target: Path) -> None:
    """Without their modes, since the originals may be read-only."""
    for path in [*source.glob("*.py"), *source.glob("run")]:
        shutil.copyfile(path, place(target / path.name))


def add_tools(millrace: Path, folder: Path) -> None:
    run("strip", millrace, "-o", place(folder / "bin" / "millrace"))
    flags = ["-O2", "-s", "-D_GNU_SOURCE", f"-I{ROOT}", ROOT / "bench" / "roofline.c"]
    libraries = [millrace.parent / "libmillrace.a", "-lm", "-ldl", "-pthread"]
    run("cc", *flags, *libraries, "-o", folder / "bin" / "roofline")


def add_package(millrace: Path, folder: Path) -> None:
    """A build has the Python package only if Python's headers were found."""
    package = millrace.parent / "package" / "millrace"
    if package.exists():
        target = folder / "python" / "millrace"
        left_out = shutil.ignore_patterns("bin", "__pycache__")
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(package, target, ignore=left_out)
        shutil.copy(folder / "bin" / "millrace", place(target / "bin" / "millrace"))
        for name in ["jobs.py", "on_card.py"]:
            shutil.copyfile(ROOT / "bench" / "python" / name, folder / "python" / name)


def add_libraries(folder: Path) -> None:
    """All but the C library. A run uses only those that its machine lacks."""
    loaded = [Path(run("cc", f"-print-file-name={name}").strip()) for name in LOADED]
    loaded = [path for path in loaded if path.is_absolute()]
    needed = re.findall(r"=> (/\S+)", run("ldd", folder / "bin" / "millrace", *loaded))
    for path in {*loaded, *map(Path, needed)}:
        if not re.match(GLIBC, path.name):
            shutil.copyfile(path, place(folder / "lib" / path.name))


def add_programs(options: argparse.Namespace, folder: Path) -> list[str]:
    paths = [*sorted(ROOT.glob("samples/*.str")), ROOT / "samples" / "filters" / "radio.str"]
    paths += sorted(ROOT.glob("bench/*.str"))
    sources = {str(path.relative_to(ROOT).with_suffix("")): path.read_text() for path in paths}
    for program in ASPLOS if "STREAMIT_REPO" in os.environ else []:
        sources[f"asplos/{program.name}"] = fetch(program)
    names = [name for name in sources if re.search(options.only, name)]
    for name in names:
        place(folder / "programs" / f"{name}.str").write_text(sources[name])
    return names


def add_executables(options: argparse.Namespace, folder: Path, names: list[str]) -> None:
    """For a machine that has no C compiler."""
    profiles = ["--profile", options.profile] if options.profile else []
    for name in names:
        path = folder / "programs" / name
        if not name.startswith("asplos/"):
            run(options.millrace, f"{path}.str", *profiles, "--profile=generic-gpu", "-o", path)
            run("strip", path)


def add_faults(source: Path, folder: Path) -> list[str]:
    """Those about files come last, since they have least to do with a card."""
    copy_scripts(source, folder / "faults")
    groups = sorted(source.glob("*.py"), key=lambda path: (path.stem == "files", path.stem))
    texts = [path.read_text() for path in groups if path.stem != "support"]
    return re.findall(r"^def ([a-z]\w*)\(", "\n".join(texts), re.MULTILINE)


def add_conformance(source: Path, folder: Path, most: int) -> list[str]:
    """Cases that have kernels: the ASPLOS programs, and then others drawn at random."""
    if "STREAMIT_REPO" not in os.environ:
        sys.exit("--conformance needs STREAMIT_REPO, a git clone of bthies/streamit")
    copy_scripts(source, folder / "conformance")
    paths = sorted((source / "cases").rglob("*.json"))
    random.Random(1).shuffle(paths)
    names: list[str] = []
    for path in sorted(paths, key=lambda path: "asplos06" not in path.parts):
        case = json.loads(path.read_text())
        if not case["kernels"] or len(names) == most:
            continue
        files = {}
        for name in case["sources"] + case["data"]:
            name = os.path.normpath(f"streams/apps/{case['folder']}/{name}")
            words = ["git", "-C", os.environ["STREAMIT_REPO"], "show", f"{REVISION}:{name}"]
            files[folder / "streamit" / name] = subprocess.check_output(words)
        if sum(map(len, files.values())) > MOST_CASE_BYTES:
            continue
        files[folder / "conformance" / path.relative_to(source)] = path.read_bytes()
        for target, data in files.items():
            place(target).write_bytes(data)
        names.append(str(path.relative_to(source / "cases").with_suffix("")))
    return names


def describe_version(millrace: Path) -> str:
    version = run(millrace, "--version").splitlines()[0]
    if (ROOT / ".git").exists():
        version += ", commit " + run("git", "-C", ROOT, "describe", "--always", "--dirty").strip()
    return version


def fill(options: argparse.Namespace, folder: Path) -> None:
    add_tools(options.millrace, folder)
    add_package(options.millrace, folder)
    faults, conformance = options.faults, options.conformance
    manifest = {
        "version": describe_version(options.millrace),
        "profile": options.profile,
        "programs": add_programs(options, folder),
        "faults": add_faults(faults, folder) if faults else [],
        "conformance": add_conformance(conformance, folder, options.cases) if conformance else [],
    }
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))


def pack(options: argparse.Namespace, folder: Path) -> None:
    if any(folder.glob("*")) and not (folder / "manifest.json").exists():
        sys.exit(f"{folder} is neither empty nor an earlier pack")
    fill(options, folder)
    add_libraries(folder)
    add_executables(options, folder, json.loads((folder / "manifest.json").read_text())["programs"])
    copy_scripts(ROOT / "bench" / "card", folder / "card")
    for name in ["gpu", "harness.py", "programs.py"]:
        shutil.copyfile(ROOT / "bench" / name, folder / name)
    (folder / "gpu").chmod(0o755)
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    if size > MOST_BYTES:
        sys.exit(f"{folder} has {size / 1e6:.0f} MB, which is too much; take fewer --cases")
    print(f"Copy {folder} ({size / 1e6:.0f} MB) to the card's machine, and run the `gpu` in it.")
