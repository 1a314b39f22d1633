"""Has each of Kokoro's synthetic readers read the corpus's sentences, and stores the sound and its parameters."""

import argparse
import json
import random
from pathlib import Path

import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from piper.phonemize_espeak import EspeakPhonemizer

from training import augment
from training.corpus import read_training_corpus
from training.readings import analyse, punctuated
from voiceveil.dsp.frames import RATE_HZ
from voiceveil.models.runtime import new_session

_REPOSITORY, _STYLE_WIDTH, _FEWEST_WORDS = "onnx-community/Kokoro-82M-v1.0-ONNX", 256, 16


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
        return np.pad(audio * 0.08 / audio.std(), RATE_HZ // 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("speech", type=Path, nargs="+")
    parser.add_argument("--readers", type=Path, required=True, help="Kokoro's folder `voices`")
    parser.add_argument("--count", type=int, default=540)
    args = parser.parse_args()
    kokoro = Kokoro(args.readers)
    texts = [each.text for each in read_training_corpus(args.speech) if len(each.text.split()) >= _FEWEST_WORDS]
    random.Random(0).shuffle(texts)
    for index, text in enumerate(texts[: args.count]):
        reader, rng = kokoro.readers[index % len(kokoro.readers)], np.random.default_rng(index)
        target = args.work / "chorus" / reader / f"{index}.npz"
        if target.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        audio = kokoro.read(reader, punctuated(text, rng), rng.uniform(0.87, 1.1))
        # The second letter of a reader's name is its sex.
        parameters = analyse(audio, lowest_hz=60 if reader[1] == "m" else 100)
        np.savez(target, parameters=parameters, audio=soxr.resample(audio, RATE_HZ, augment.RATE_HZ).astype(np.float16))


if __name__ == "__main__":
    main()
