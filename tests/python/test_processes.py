"""What concerns the whole process: Ctrl-C, the GIL, workers, and what is left behind."""

import signal
from subprocess import PIPE

import pytest

from tests.support.sandbox import read_until


def test_ctrl_c_ends_a_call_that_other_threads_run_beside(box, script):
    program = """
        import signal, threading
        from tests.python.programs import REPEAT
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stream = millrace.compile(REPEAT)
        for call, x in [(stream, [-1]), (stream, [[1], [-1], [-1]]), (stream.process, [-1])]:
            threading.Timer(0.1, print, ["waiting"], {"flush": True}).start()
            try:
                call(x)
            except KeyboardInterrupt:
                print(stream([2]), flush=True)
        try:
            stream.process([1])
        except millrace.RunError as error:
            print(error)
        stream.reset()
        print(stream.process([1]))
    """
    process = box.start(*script(program), stdout=PIPE)
    for _ in range(3):
        read_until(process.stdout, b"waiting\n")
        process.send_signal(signal.SIGINT)
        read_until(process.stdout, b"[30 30]\n")
    assert b"call reset() first" in read_until(process.stdout, b"[60]\n")
    assert process.finish() == ""


def test_workers_need_no_source_cache_or_compiler(box, script):
    program = """
        import multiprocessing, os
        from tests.python.programs import FIR, TAPS, fir, signal

        def go_on(stream=None):
            try:
                (stream or globals()["stream"]).process(signal(9))
            except millrace.RunError as error:
                return str(error)

        def inherited(x):
            return stream(x)

        if __name__ == "__main__":
            open("fir.str", "w").write(FIR)
            stream, xs = millrace.compile("fir.str", taps=TAPS), list(signal(4, 200_000))
            stream.send("Fir.scale", 2)
            wanted = [2 * fir(x) for x in xs]
            assert np.array_equal(stream(xs[0]), wanted[0])
            stream.process(xs[0])
            os.remove("fir.str")
            os.environ |= {"XDG_CACHE_HOME": os.path.abspath("empty"), "CC": "false"}
            for method in ["fork", "spawn"]:
                with multiprocessing.get_context(method).Pool(2) as pool:
                    assert np.array_equal(pool.map(stream, xs), wanted)
                    assert "copied while a signal was under way" in pool.apply(go_on, [stream])
                    if method == "fork":
                        assert np.array_equal(pool.map(inherited, xs), wanted)
                        assert "forked while a signal was under way" in pool.apply(go_on)
            assert len(stream.process(xs[1])) == 100_000
    """
    assert box.command(*script(program)).stderr == ""


@pytest.mark.pocl
def test_opencl_is_refused_after_a_fork(box, script):
    program = """
        import multiprocessing
        from tests.python.programs import FIR, TAPS, fir, signal
        stream, x = millrace.compile(FIR, device="cpu", taps=TAPS), signal(5000)
        assert np.array_equal(stream(x), fir(x))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.apply(millrace.compile(FIR, taps=TAPS), [x]), fir(x))
            pool.apply(stream, [x])
    """
    assert "does not survive a fork" in box.command(*script(program), status=1).stderr


def test_nothing_is_left_behind(box, script):
    program = """
        import contextlib, copy, ctypes, gc, os, pickle, sys
        from tests.python.programs import REPEAT
        from tests.python.tensor import Tensor

        class Usage(ctypes.Structure):
            _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]
        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Usage

        def usage(rounds):
            for _ in range(rounds):
                stream = pickle.loads(saved)
                stream([[3] * 500] * 2), stream(Tensor.of(np.int32([5]))), stream.process([1])
                with contextlib.suppress(millrace.RunError):
                    stream([2, 0])
                del stream
                assert "libstream" not in open("/proc/self/maps").read()
            gc.collect()
            sys._clear_type_cache()
            counts = [len(os.listdir(f"/proc/self/{name}")) for name in ["fd", "task"]]
            return counts, mallinfo().field7, sys.getallocatedblocks()

        saved = pickle.dumps(millrace.compile(REPEAT))
        before, after = usage(20), usage(100)
        assert before[0] == after[0] and after[1] - before[1] < 20_000, (before, after)
        assert after[2] - before[2] < 100, (before, after)
    """
    assert box.command(*script(program)).stderr == ""
