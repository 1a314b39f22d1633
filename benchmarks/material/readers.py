"""Synthetic readers: Piper's voices and Kokoro's."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from piper.phonemize_espeak import EspeakPhonemizer

from voiceveil.dsp.frames import RATE_HZ
from voiceveil.models.runtime import new_session

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_REPOSITORY, _STYLE_WIDTH = "onnx-community/Kokoro-82M-v1.0-ONNX", 256


def _levelled_and_padded(audio: np.ndarray) -> np.ndarray:
    return np.pad(audio * 0.08 / audio.std(), RATE_HZ // 4)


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
    return _levelled_and_padded(audio)


class Kokoro:
    """`folder` holds a NAME.bin for each reader, with a style for each length of text."""

    def __init__(self, folder: Path) -> None:
        self._styles = {path.stem: np.fromfile(path, np.float32) for path in folder.glob("*.bin")}
        self.readers = sorted(self._styles)
        if not self.readers:
            raise SystemExit(f"{folder} has no readers. Give the folder `voices` of {_REPOSITORY}.")
        self._session = new_session(Path(hf_hub_download(_REPOSITORY, "onnx/model.onnx")))
        tokenizer = json.loads(Path(hf_hub_download(_REPOSITORY, "tokenizer.json")).read_bytes())
        self._tokens, self._phonemizer = tokenizer["model"]["vocab"], EspeakPhonemizer()

    def read(self, reader: str, text: str, speed: float = 1) -> np.ndarray:
        phonemes = (each for sentence in self._phonemizer.phonemize("en-us", text) for each in sentence)
        tokens = [self._tokens[each] for each in phonemes if each in self._tokens]
        style = self._styles[reader].reshape(-1, 1, _STYLE_WIDTH)[len(tokens)]
        audio = self._session.run(None, {"input_ids": [[0, *tokens, 0]], "style": style, "speed": [speed]})[0][0]
        return _levelled_and_padded(audio)
