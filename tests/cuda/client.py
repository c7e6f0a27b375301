"""A small client of the CUDA driver, with which test_stand_in.py makes mistakes on purpose.

Usage: client.py [MISTAKE]. It reverses 64 ints on the card, and prints them.
"""

import sys
import threading
from ctypes import CDLL, addressof, byref, c_char_p, c_int, c_size_t, c_void_p
from ctypes import create_string_buffer as string_buffer

SOURCE = b"""
extern __shared__ int words[];
extern "C" __global__ __launch_bounds__(64) void reverse(int *items, int offset, int has_barrier) {
    int *own = items + offset + threadIdx.x / 4 * 4;
    const int4 four = *(const int4 *)own;
    words[threadIdx.x] = (&four.x)[threadIdx.x % 4];
    if (has_barrier)
        __syncthreads();
    const int word = __shfl_xor_sync(~0U, words[threadIdx.x ^ 32], 31);
    __syncthreads();
    own[threadIdx.x % 4] = word;
}
"""
mistake = "".join(sys.argv[1:])
cuda, nvrtc = CDLL("libcuda.so.1"), CDLL("libnvrtc.so.13")


def create(function, *arguments):
    handle = c_void_p()
    function(byref(handle), *arguments)
    return handle


def compile_module():
    program = create(nvrtc.nvrtcCreateProgram, SOURCE, b"test.cu", 0, None, None)
    options = (c_char_p * 2)(b"--gpu-architecture=sm_90", b"--fmad=false")
    assert nvrtc.nvrtcCompileProgram(program, 2, options) == 0
    image = string_buffer(2 * len(SOURCE))
    nvrtc.nvrtcGetCUBIN(program, image)
    return create(cuda.cuModuleLoadData, image)


def hand_over(before, after, name):
    event = create(cuda.cuEventCreate, 0)
    cuda.cuEventRecord(event, before)
    if mistake != f"no wait for the {name}":
        cuda.cuStreamWaitEvent(after, event, 0)
    cuda.cuEventDestroy_v2(event)


def launch(function, items, stream):
    offset = {"misaligned": 1, "kernel out of bounds": 4}.get(mistake, 0)
    values = [items, c_int(offset), c_int(mistake != "no barrier")]
    arguments = (c_void_p * 3)(*map(addressof, values))
    if mistake != "no opt-in":
        cuda.cuFuncSetAttribute(function, 8, 60000)
    cuda.cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 60000, stream, arguments, None)


cuda.cuInit(0)
cuda.cuCtxSetCurrent(create(cuda.cuDevicePrimaryCtxRetain, 0))
module = compile_module()
function = create(cuda.cuModuleGetFunction, module, b"reverse")
streams = upload, compute, download = [create(cuda.cuStreamCreate, 1) for _ in range(3)]
host, size = (c_int * 65)(*range(64)), c_size_t(256)
items = create(cuda.cuMemAlloc_v2, size)

cuda.cuMemcpyHtoDAsync_v2(items, host, c_size_t(256 + (mistake == "long copy")), upload)
hand_over(upload, compute, "upload")
if mistake == "use after free":
    cuda.cuMemFree_v2(items)
if mistake == "no context":
    thread = threading.Thread(target=launch, args=(function, items, compute))
    thread.start()
    thread.join()
else:
    launch(function, c_void_p(addressof(host)) if mistake == "host pointer" else items, compute)
hand_over(compute, download, "kernel")
cuda.cuMemcpyDtoHAsync_v2(host, items, size, download)
cuda.cuStreamSynchronize(compute if mistake == "no wait for the download" else download)
print(*host[:64])

for stream in streams:
    cuda.cuStreamDestroy_v2(stream)
if mistake != "leak":
    cuda.cuMemFree_v2(items)
cuda.cuModuleUnload(module)
cuda.cuDevicePrimaryCtxRelease_v2(0)
