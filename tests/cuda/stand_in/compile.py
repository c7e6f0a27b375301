#!/usr/bin/python3 -IS
"""Compiles CUDA C++ for the stand-in. Usage: compile.py LIBRARY <IMAGE

The image's first line has NVRTC's options, and the rest is the text.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Only the options whose effect the stand-in has, or that have none on the results.
KNOWN = (
    r"--?(gpu-architecture|arch)=(sm|compute)_\d+a?|--?(fmad|ftz)=(true|false)"
    r"|--?prec-(div|sqrt)=true|--?std=c\+\+(11|14|17|20)|-w|--disable-warnings|-lineinfo"
    r"|--generate-line-info|-default-device|--device-as-default-execution-space|-D\w.*"
    r"|--?(maxrregcount|ptxas-options|Xptxas|diag-suppress)=.*|--?minimal"
)
ATTRIBUTES = r"(?:\s*__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\))*"
BOUNDS = r"__launch_bounds__\s*\(((?:[^()]|\([^()]*\))*)\)"


def compiler(*words, text):
    common = ["g++", "-std=c++17", "-w", "-nostdinc", "-pipe"]
    done = subprocess.run([*common, *words], input=text, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(1)
    return done.stdout


def translate(text, flushes):
    """Replaces the words of preprocessed CUDA that no macro can, and describes its kernels."""
    descriptions = ""
    for head in re.findall(r'extern\s+"C"[^;{}]*\b__global__\b[^;{}]*\{', text):
        bounds = "".join(f", {found}" for found in re.findall(BOUNDS, head))
        name = re.search(r"(\w+)\s*\(", re.sub(f"{BOUNDS}|{ATTRIBUTES}", "", head))[1]
        descriptions += f'extern "C" const StandInKernel stand_in_kernel_{name} = '
        descriptions += f"stand_in_describe<{name}>({name}, {int(flushes)}{bounds});\n"
    text = re.sub(
        rf"\bextern\s+__shared__{ATTRIBUTES}\s+([\w ]+?)\s+(\w+)\s*\[\s*\]{ATTRIBUTES}",
        r"\1 *const &\2 = (\1 *const &)stand_in_place.shared",
        text,
    )
    text = re.sub(r"\b(static\s+)?__shared__\b", "static", text)
    return re.sub(rf"\b__global__\b|{BOUNDS}", "", text) + descriptions


def main():
    first_line, text = sys.stdin.read().split("\n", 1)
    options = first_line.split()[1:]
    for option in options:
        if not re.fullmatch(KNOWN, option):
            sys.exit(f"the stand-in for NVRTC does not know the option {option}")
    capability = re.search(r"(?:sm|compute)_(\d+)|$", first_line)[1] or "75"
    macros = ["-D__CUDACC__", "-D__CUDACC_RTC__", f"-D__CUDA_ARCH__={capability}0"]
    macros += [option for option in options if option.startswith("-D")]
    text = compiler("-E", *macros, "-include", HERE / "builtins.h", "-xc++", "-", text=text)
    # NVRTC fuses multiply-adds unless it is told not to, and GCC does so only at -O2.
    level = ["-Og", "-ffp-contract=off"] if "fmad=false" in first_line else ["-O2"]
    flags = "-march=native -fwrapv -fno-strict-aliasing -fno-math-errno -fno-threadsafe-statics"
    flags += " -fno-exceptions -fsanitize=alignment -fsanitize-undefined-trap-on-error"
    flags += " -fPIC -shared -nostdlib -fno-semantic-interposition -Wl,--no-undefined,-Bsymbolic"
    libraries = ["-xnone", HERE / "libcuda.so.1", "-lm", "-lc", "-lgcc"]
    text = translate(text, "ftz=true" in first_line)
    words = [*level, *flags.split(), "-xc++-cpp-output", "-", *libraries, "-o", sys.argv[1]]
    compiler(*words, text=text)


main()
