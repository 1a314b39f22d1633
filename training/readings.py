"""Has a Piper voice read the corpus's sentences, and stores what the encoder hears beside the vocoder's parameters."""

import argparse
import random
from pathlib import Path

import numpy as np
import onnxruntime
import parselmouth
import pyworld
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from training import augment
from training.corpus import read_training_corpus
from training.features import Extractor
from voiceveil.dsp import vocoder
from voiceveil.dsp.frames import FRAME_S, FRAME_SAMPLES, RATE_HZ

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def load_reader(name: str = VOICE) -> PiperVoice:
    path = hf_hub_download("rhasspy/piper-voices", name)
    reader = PiperVoice.load(path, hf_hub_download("rhasspy/piper-voices", f"{name}.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    reader.session = onnxruntime.InferenceSession(path, options)
    return reader


def read_aloud(reader: PiperVoice, text: str, length_scale: float) -> np.ndarray:
    config = SynthesisConfig(length_scale=length_scale, noise_scale=0.4, normalize_audio=False)
    audio = np.concatenate([chunk.audio_float_array for chunk in reader.synthesize(text, config)])
    audio = soxr.resample(audio, reader.config.sample_rate, RATE_HZ)
    return np.pad(audio * 0.08 / audio.std(), RATE_HZ // 4)


def punctuated(transcript: str, rng: np.random.Generator) -> str:
    """The transcripts have no punctuation, and the voice must learn to pause."""
    return " ".join(word + "," * (rng.random() < 0.07) for word in transcript.split()[:24]).rstrip(",") + "."


def analyse(audio: np.ndarray, lowest_hz: float = 100) -> np.ndarray:
    """Praat's pitch and WORLD's spectra of every 10 ms, in the vocoder's columns."""
    audio = audio[FRAME_SAMPLES // 2 :].astype(float)
    times = np.arange(len(audio) // FRAME_SAMPLES) * FRAME_S
    track = parselmouth.Sound(audio, RATE_HZ).to_pitch_ac(FRAME_S, lowest_hz, voicing_threshold=0.4, pitch_ceiling=420)
    pitch_hz = np.nan_to_num([track.get_value_at_time(time) for time in times])
    power = pyworld.cheaptrick(audio, pitch_hz, times, RATE_HZ)
    noise = pyworld.d4c(audio, pitch_hz, times, RATE_HZ, threshold=0)
    bins_hz, voiced = np.linspace(0, RATE_HZ / 2, power.shape[1]), pitch_hz > 0
    parameters = np.empty((len(times), vocoder.PARAMETER_COUNT), np.float32)
    parameters[:, vocoder.PITCH] = np.interp(times, times[voiced], np.log(pitch_hz[voiced]))
    parameters[:, vocoder.VOICING] = voiced
    # Voicing alone says that a frame is all noise, so the shares run smoothly through unvoiced frames.
    shares = np.array([np.interp(vocoder.NOISE_HZ, bins_hz, row) for row in noise[voiced]])
    parameters[:, vocoder.NOISE_SHARE] = np.transpose([np.interp(times, times[voiced], band) for band in shares.T])
    parameters[:, vocoder.ENVELOPE] = [np.interp(vocoder.ENVELOPE_HZ, bins_hz, r) for r in np.log(power + 1e-8) / 2]
    return parameters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--sounds", type=Path, nargs="+", required=True, help="folders of sounds without speech")
    parser.add_argument("--count", type=int, default=900)
    parser.add_argument("--for-diction", action="store_true", help="needs no backbone, and serves diction alone")
    args = parser.parse_args()
    folder = args.work / "readings"
    folder.mkdir(exist_ok=True)
    reader, sounds = load_reader(), augment.Sounds(args.sounds)
    extract = None if args.for_diction else Extractor(args.work)
    utterances = read_training_corpus(args.speech)
    random.Random(0).shuffle(utterances)
    for index, utterance in enumerate(utterances[: args.count]):
        target = folder / f"{index}.npz"
        if target.exists():
            continue
        rng = np.random.default_rng(index)
        audio = read_aloud(reader, punctuated(utterance.text, rng), rng.uniform(0.85, 1.15))
        clean = soxr.resample(audio, RATE_HZ, augment.RATE_HZ)
        # The voice learns to speak well from codes as unsure as those of real microphones.
        rows = extract(augment.degrade(clean, sounds, rng), augment.RATE_HZ) if extract else []
        np.savez(target, rows=rows, parameters=analyse(audio), audio=clean.astype(np.float16))


if __name__ == "__main__":
    main()
