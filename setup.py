"""Builds the Python package with the project's own configure and make."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import ExecError

ROOT = Path(__file__).resolve().parent
MODULE = "python/native/_native.abi3.so"
CSV = "libcsv.so.3"
# Any Linux has these, and they must be the system's own.
OF_THE_C_LIBRARY = re.compile(r"ld-|lib(c|m|dl|pthread|rt)\.so")


def run(words: list[str], folder: Path) -> None:
    if subprocess.run(words, cwd=folder).returncode != 0:
        raise ExecError(f"{Path(words[0]).name} failed, and its messages above say why")


def check_tools(headers: Path) -> None:
    """Those that configure cannot report itself. It names any other package that is missing."""
    needed = {"make": "make", "pkg-config": "pkg-config"}
    if not (ROOT / "configure").exists():
        needed |= {"autoreconf": "autoconf", "automake": "automake"}
    missing = [package for program, package in needed.items() if not shutil.which(program)]
    if not os.environ.get("CC") and not any(map(shutil.which, ["gcc", "cc", "clang"])):
        missing.append("gcc")
    if not (headers / "Python.h").exists():
        missing.append("python3-dev")
    if missing:
        raise ExecError(f"missing packages, by their Debian names: {' '.join(missing)}")


def copy_with_libraries(compiler: Path, folder: Path) -> None:
    """GLib and the others go beside the compiler, which looks for them there first."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(compiler, folder)
    listing = subprocess.check_output(["ldd", compiler], text=True)
    libraries = dict(re.findall(r"^\s*([^/\s]+) => (/.*) \(0x", listing, re.M))
    # The compiler loads this one when it reads a file of taps, so ldd does not list it.
    asking = [*shlex.split(os.environ.get("CC", "cc")), f"-print-file-name={CSV}"]
    libraries[CSV] = subprocess.check_output(asking, text=True).strip()
    for name, path in libraries.items():
        if not OF_THE_C_LIBRARY.match(name):
            shutil.copyfile(path, folder / name)


class Make(build_ext):
    def build_extension(self, ext: Extension) -> None:
        headers = Path(sysconfig.get_path("include"))
        check_tools(headers)
        if not (ROOT / "configure").exists():
            run(["autoreconf", "-fi"], ROOT)
        build = Path(self.build_temp).resolve()
        build.mkdir(parents=True, exist_ok=True)
        # An executable for mpirun is tied to the MPI of the machine that built the compiler.
        configure = [os.path.relpath(ROOT / "configure", build), "--quiet", "--without-mpi"]
        configure += [f"CFLAGS={os.environ.get('CFLAGS', '-O2')}", "PYTHON_LIBS=-lc"]
        run([*configure, f"PYTHON_CFLAGS=-I{shlex.quote(str(headers))}"], build)
        # Unlike the newer RUNPATH, an RPATH also applies to the libraries' own libraries.
        linking = "AM_LDFLAGS=-Wl,--disable-new-dtags,-rpath,'$$ORIGIN'"
        run(["make", "-s", f"-j{len(os.sched_getaffinity(0))}", linking], build)
        module = Path(self.get_ext_fullpath(ext.name))
        copy_with_libraries(build / "millrace", module.parent / "bin")
        shutil.copy(build / MODULE, module)


setup(
    version=re.findall(r"AC_INIT\(\[\w+\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[0],
    ext_modules=[Extension("millrace._native", [], py_limited_api=True)],
    cmdclass={"build_ext": Make},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
