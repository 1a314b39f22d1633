"""Real speech from Debian's pocketsphinx-testdata, and the checks of what a signal holds.

test_speech_checks.py shows that each check can fail.
"""

import functools
from pathlib import Path

import jiwer
import numpy as np
import scipy.signal
import soundfile
from pocketsphinx import Decoder

from benchmarks.measures.signals import waveform_match

RATE = 16_000
FOLDER = Path("/usr/share/pocketsphinx/test/data/librivox")
SENTENCES = {
    "0870": "and mister john dashwood had then leisure to consider how much there might be prudently in his power to "
    "do for them",
    "0880": "he was not an ill disposed young man",
    "0890": "unless to be rather cold hearted and rather selfish is to be ill disposed",
    "0920": "had he married a more a amiable woman he might have been made still more respectable than he was",
    "0930": "he might even have been made amiable himself",
}
WORDS = SENTENCES["0930"]
# Three sentences with 30 words, for checks that are run many times.
SHORT_SENTENCES = ("0880", "0890", "0930")


def reading(number="0930"):
    path = FOLDER / f"sense_and_sensibility_01_austen_64kb-{number}.wav"
    assert path.exists(), "Install pocketsphinx-testdata, or run .ci/run"
    return soundfile.read(path, dtype="float32")[0]


def long_reading():
    """25 s by the same man."""
    return np.concatenate([reading(number) for number in SENTENCES])


def other_reader():
    """10 s by another man."""
    paths = sorted((FOLDER.parent / "cards").glob("*.wav"))
    audio = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    return audio * reading().std() / audio.std()


def in_room(audio, rt60_s, direct_db, seed=0):
    times = np.arange(round(rt60_s * RATE)) / RATE
    tail = np.random.default_rng(seed).normal(size=len(times)) * 10 ** (-3 * times / rt60_s) * (times > 0.004)
    response = np.append(1, tail / np.linalg.norm(tail) * 10 ** (-direct_db / 20))
    heard = scipy.signal.oaconvolve(audio, response)[: len(audio)]
    return (heard * audio.std() / heard.std()).astype(np.float32)


def babble(count):
    """Eight talkers at a distance, made of both men at several speeds."""
    speeds = np.linspace(0.8, 1.3, 8)
    talkers = (
        scipy.signal.resample_poly((other_reader, long_reading)[n % 2](), 100, round(100 * s))
        for n, s in enumerate(speeds)
    )
    crowd = in_room(sum(np.roll(np.resize(each, count), 9_000 * n) for n, each in enumerate(talkers)), 0.6, -5)
    return crowd / crowd.std()


def saved(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, RATE)
    return path


@functools.cache
def _decoder():
    return Decoder(loglevel="FATAL")


def transcribe(audio):
    loud = np.flatnonzero(audio)
    audio = np.pad(audio[loud[0] : loud[-1]], RATE // 4) if len(loud) > 1 else np.zeros(RATE)
    # The recognizer's features break down on digital silence.
    audio = audio / (np.abs(audio).max() + 1e-9) * 20_000 + np.random.default_rng(0).normal(0, 20, len(audio))
    _decoder().reinit_feat()  # or its estimate of the noise would depend on the tests before
    _decoder().start_utt()
    _decoder().process_raw(audio.astype("<i2").tobytes(), full_utt=True)
    _decoder().end_utt()
    return _decoder().hyp().hypstr if _decoder().hyp() else ""


def words_found(audio, words=WORDS):
    """The share of the words that the recognizer finds in their order."""
    return jiwer.process_words(words, transcribe(audio) or "-").hits / len(words.split())


def words_kept(process, numbers=SHORT_SENTENCES):
    """The share of several sentences' words that are found after `process`. Untouched, about 0.8 are."""
    found = [words_found(process(reading(number)), SENTENCES[number]) for number in numbers]
    return np.average(found, weights=[len(SENTENCES[number].split()) for number in numbers])


def pitch_hz(audio):
    """The median over the loud frames, by autocorrelation."""
    frames = audio[: len(audio) // 640 * 640].reshape(-1, 640)
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames[frames.std(1) > audio.std()], 1280)) ** 2)
    return np.median(RATE / (45 + lags[:, 45:220].argmax(1)))


def holds_raw_voice(audio, original=None):
    """Whether a quarter second of any clip here is in `audio`. Name the `original` if it was sped up or is another."""
    if original is None:
        original = np.concatenate([long_reading(), other_reader()])
    # Another voice scores up to 0.15. The raw one, under masking noise and through Opus, scores about 0.4.
    return waveform_match(original, audio, RATE) > 0.28


def sounds_like_speech(audio):
    """Audible, voiced for a third of a second, and with a spectrum that moves. Noise, hum and tones are not."""
    frames = np.asarray(audio[: len(audio) // 640 * 640], float).reshape(-1, 640)
    if not frames.size or np.abs(frames).max() <= 0.05:
        return False
    frames = frames[frames.std(1) > frames.std(1).max() / 10]
    power = np.abs(np.fft.rfft((frames - frames.mean(1, keepdims=True)) * np.hanning(640), 1280)) ** 2
    # The square root flattens the spectrum, so that a rumble does not look periodic.
    lags = np.fft.irfft(np.sqrt(power))
    voiced = lags[:, 40:230].max(1) > 0.3 * lags[:, 0]
    if voiced.sum() < 8:
        return False
    bands = np.add.reduceat(power[voiced], [8, 40, 80, 160, 320], axis=1)
    shares_db = 10 * np.log10(bands / bands.sum(1, keepdims=True) + 1e-4)
    return np.median(np.abs(shares_db - np.median(shares_db, 0)), 0).max() > 2.5


def is_veiled_speech(audio, original=None):
    return sounds_like_speech(audio) and not holds_raw_voice(audio, original)
