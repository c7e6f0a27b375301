"""Log-mel features, against the same steps in NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import wavfile
from scipy.signal import get_window

from tests.driver.test_manual import run_sample
from tests.stdlib.frames import mel_weights


def test_features_of_vowels_and_of_silence(box):
    run_sample(box, "receivers/log_mel")
    got = np.frombuffer(box.read("features.f32"), "f4").reshape(-1, 80)
    sound = wavfile.read(box.folder / "vowels.wav")[1] / 32768
    frames = sliding_window_view(np.pad(sound, (200, 0)), 400)[::160] * get_window("hann", 400)
    bands = mel_weights(16000, 400, 80, 0, 8000)
    wanted = 10 * np.log10(abs(np.fft.rfft(frames)) ** 2 @ bands.T)
    np.testing.assert_allclose(got, wanted, 0, 0.01)
    formants = bands[:, [730 // 40, 1090 // 40, 270 // 40, 2290 // 40]].argmax(0)
    assert ((got[10] - got[35])[formants] * [1, 1, -1, -1] > 10).all()

    silence = box.command("./log_mel", input=bytes(8000)).stdout
    np.testing.assert_allclose(np.frombuffer(silence, "f4"), [-100] * 12 * 80, 1e-6)
