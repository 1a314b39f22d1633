"""Real speech from Debian's pocketsphinx-testdata, and a recognizer to say what is in a signal."""

import functools
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from pocketsphinx import Decoder

from benchmarks.signals import waveform_match

RATE = 16_000
FOLDER = Path("/usr/share/pocketsphinx/test/data/librivox")
WORDS = "he might even have been made amiable himself"


def reading(number="0930"):
    path = FOLDER / f"sense_and_sensibility_01_austen_64kb-{number}.wav"
    assert path.exists(), "Install pocketsphinx-testdata, or run .ci/run"
    return soundfile.read(path, dtype="float32")[0]


@functools.cache
def _decoder():
    return Decoder(loglevel="FATAL")


def transcribe(audio):
    loud = np.flatnonzero(audio)
    audio = np.pad(audio[loud[0] : loud[-1]], RATE // 4) if len(loud) > 1 else np.zeros(RATE)
    # The recognizer's features break down on digital silence.
    audio = audio / (np.abs(audio).max() + 1e-9) * 20_000 + np.random.default_rng(0).normal(0, 20, len(audio))
    _decoder().start_utt()
    _decoder().process_raw(audio.astype("<i2").tobytes(), full_utt=True)
    _decoder().end_utt()
    return _decoder().hyp().hypstr if _decoder().hyp() else ""


def words_found(audio, words=WORDS):
    """The share of the words that the recognizer finds in their order."""
    return jiwer.process_words(words, transcribe(audio) or "-").hits / len(words.split())


def pitch_hz(audio):
    """The median over the loud frames, by autocorrelation."""
    frames = audio[: len(audio) // 640 * 640].reshape(-1, 640)
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames[frames.std(1) > audio.std()], 1280)) ** 2)
    return np.median(RATE / (45 + lags[:, 45:220].argmax(1)))


def holds_raw_voice(audio):
    return waveform_match(reading(), audio, RATE) > 0.4


def is_veiled_speech(audio):
    return np.abs(audio).max() > 0.05 and not holds_raw_voice(audio)
