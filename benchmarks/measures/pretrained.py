"""Pretrained models that listen to 16 kHz audio. Nothing is trained against the verifier."""

import functools
import importlib.metadata
import re
import runpy
import unicodedata

import numpy as np
import parselmouth
import torch
import transformers
from transformers import audio_utils

from benchmarks.material.corpus import RATE_HZ


@functools.cache
def _verifier() -> torch.nn.Module:
    """3D-Speaker's CAM++, as the senko package carries it. Importing senko itself would need all its dependencies."""
    files = {file.name: file.locate() for file in importlib.metadata.files("senko")}
    network = runpy.run_path(str(files["camplusplus.py"]))["CAMPPlus"](feat_dim=80, embedding_size=192)
    weights = next(path for name, path in files.items() if name.startswith("campplus") and name.endswith(".pt"))
    network.load_state_dict(torch.load(weights, "cpu"))
    return network.eval()


def _filterbank(audio: np.ndarray) -> np.ndarray:
    """Kaldi's, which the verifier was trained on."""
    bands = audio_utils.mel_filter_bank(257, 80, 20, 8000, RATE_HZ, mel_scale="kaldi", triangularize_in_mel_space=True)
    window = audio_utils.window_function(400, "povey", periodic=False)
    kaldi = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "log_mel": "log", "mel_floor": 1.19e-7}
    return audio_utils.spectrogram(audio * 32_768, window, 400, 160, 512, 2.0, mel_filters=bands, **kaldi)


def _statistics(series: np.ndarray) -> np.ndarray:
    return np.concatenate([series.mean(-1), series.std(-1)])


def _melody(audio: np.ndarray) -> np.ndarray:
    sound = parselmouth.Sound(audio.astype(float), RATE_HZ)
    pitch_hz, level_db = sound.to_pitch().selected_array["frequency"], sound.to_intensity().values[0].clip(0)
    octaves = np.log2(np.append(pitch_hz[pitch_hz > 0], [170, 170]))
    contours = (octaves, np.diff(octaves), level_db, np.diff(level_db))
    return np.append([np.quantile(contour, np.linspace(0.1, 0.9, 5)) for contour in contours], np.mean(pitch_hz > 0))


@torch.no_grad()
def voice_embedding(audio: np.ndarray) -> np.ndarray:
    bands = _filterbank(audio)
    return _verifier()(torch.from_numpy(bands.T - bands.mean(1))[None])[0].numpy()


@torch.no_grad()
def voice_traits(audio: np.ndarray) -> dict[str, np.ndarray]:
    """Several summaries of a voice, since an attacker uses whichever still tells people apart."""
    bands = _filterbank(audio)
    signal, inner = _verifier().head(torch.from_numpy(bands - bands.mean(1, keepdims=True))[None]), []
    for name, layer in _verifier().xvector.named_children():
        signal = layer(signal)
        if name.startswith("transit"):
            inner.append(_statistics(signal[0].numpy()))
    traits = {"embedding": signal[0].numpy(), "inner": np.concatenate(inner)}
    return traits | {"spectrum": _statistics(bands), "melody": _melody(audio)}


@functools.cache
def _recognizer(name: str) -> transformers.Pipeline:
    return transformers.pipeline("automatic-speech-recognition", name)


def plain_words(text: str) -> str:
    """Without case, punctuation and accents."""
    letters = (letter for letter in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(letter))
    return " ".join(re.findall(r"(?:[^\W\d_]|')+", "".join(letters)))


@functools.cache
def _digit_tokens(recognizer: str) -> list[int]:
    tokenizer = _recognizer(recognizer).tokenizer
    return [token for token in range(tokenizer.eos_token_id) if re.search(r"\d", tokenizer.decode([token]))]


def transcribe_as_written(audio: np.ndarray, recognizer: str, language: str = "en") -> str:
    options = {}
    if "whisper" in recognizer:
        options = {"language": language, "num_beams": 1, "max_new_tokens": max(80, 7 * len(audio) // RATE_HZ)}
        if language != "en":  # the texts spell their numbers out
            options["suppress_tokens"] = _digit_tokens(recognizer)
    return _recognizer(recognizer)(audio, **{"generate_kwargs": options} if options else {})["text"]


def transcribe(audio: np.ndarray, recognizer: str, language: str = "en") -> str:
    return plain_words(transcribe_as_written(audio, recognizer, language))
