"""How many names, numbers and addresses redaction finds in speech. wav2vec2 gives the true words' times."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
import transformers

from benchmarks.material.corpus import RATE_HZ
from training.corpus import read_corpus
from training.readings import load_reader, read_aloud
from voiceveil.app.files.cuts import plan_cuts
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of
from voiceveil.words.scribe import Scribe, text_of

_ALIGNER = "facebook/wav2vec2-base-960h"
_READERS = ("en/en_US/john/medium/en_US-john-medium.onnx", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")


class Aligner:
    def __init__(self) -> None:
        self._network = transformers.Wav2Vec2ForCTC.from_pretrained(_ALIGNER).eval()
        self._letters = transformers.Wav2Vec2CTCTokenizer.from_pretrained(_ALIGNER).get_vocab()

    @torch.no_grad()
    def times_s(self, audio: np.ndarray, words: list[str]) -> np.ndarray:
        """Of each word's first and last letter, on the best path through the letters and the blanks between them."""
        scores = self._network(torch.from_numpy(audio / audio.std())[None]).logits[0].log_softmax(-1).numpy()
        text = "|".join(words).upper()
        states = np.array([0, *(state for letter in text for state in (self._letters[letter], 0))])
        totals, moves = np.where(np.arange(len(states)) == 0, 0.0, -1e9), []
        for row in scores:
            before = np.pad(totals, (2, 0), constant_values=-1e9)
            options = np.stack([totals, before[1:-1], np.where(states != np.roll(states, 2), before[:-2], -1e9)])
            totals = options.max(0) + row[states]
            moves.append(options.argmax(0))
        state, frames = len(states) - 1, np.zeros(len(states))
        for frame in reversed(range(len(moves))):
            frames[state] = frame
            state -= moves[frame][state]
        spans = [(found.start(), found.end() - 1) for found in re.finditer(r"[^|]+", text)]
        return frames[2 * np.array(spans) + 1] * 0.02 + [0, 0.02]


def cases(speech: Path) -> Iterator[tuple[str, np.ndarray, str]]:
    """The set's name, the audio, and its text with braces."""
    lines = [line for line in Path(__file__).with_suffix(".txt").read_text().splitlines() if line[0] != "#"]
    utterances = {each.name: each for each in read_corpus([speech])}
    for name, labels in (line.split(" ", 1) for line in lines if line[0].isdigit()):
        text = re.sub(rf"\b({labels.replace(', ', '|')})\b", r"{\1}", utterances[name].text)
        yield "real", soundfile.read(utterances[name].path, dtype="float32")[0], text
    for reader in map(load_reader, _READERS):
        for text in (line for line in lines if not line[0].isdigit()):
            audio = read_aloud(reader, re.sub("[{}]", "", text), 1)
            yield "synthetic", soxr.resample(audio, 24_000, RATE_HZ), text


def _words(text: str) -> list[str]:
    return re.findall("[a-z']+", text.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="LibriSpeech/dev-clean")
    parser.add_argument("--recognizer", default=WordsChoices.recognizer)
    args = parser.parse_args()
    scribe, aligner = Scribe(WordsChoices(recognizer=args.recognizer, redact=True)), Aligner()
    results: dict[str, list[bool]] = {}
    for name, audio, text in cases(args.speech):
        times_s, heard = aligner.times_s(audio, _words(text)), list(scribe.transcribe(phrases_of([audio])))
        words = [word for _, each in heard for word in each]
        cuts = plan_cuts([(phrase.start_s, phrase.end_s) for phrase, each in heard if each], words)
        is_cut = np.zeros(len(audio) // 160 + 100, bool)
        for cut in cuts:
            is_cut[round(100 * cut.start_s) : round(100 * min(cut.end_s, 1e6))] = True
        plain = set(_words(re.sub("{.*?}", "", text)))
        strange = [word for word in words if not word.kind and "".join(_words(word.text)) not in plain]
        harmless = np.ones(len(times_s), bool)
        for found in re.finditer("{(.*?)}", text):
            first = len(_words(text[: found.start()]))
            rows = slice(first, first + len(_words(found[1])))
            start_s, end_s, harmless[rows] = times_s[rows].min(), times_s[rows].max(), False
            whole = bool(is_cut[round(100 * start_s) : round(100 * end_s)].all())
            unsaid = not any(start_s < (w.start_s + w.end_s) / 2 < end_s for w in strange)
            results.setdefault(f"{name}: cut whole at veil", []).append(whole)
            results.setdefault(f"{name}: left out at words", []).append(unsaid)
            if not (whole and unsaid):
                print(
                    f"missed ({'at words' if whole else 'at veil' if unsaid else 'both'}) {found[1]}: {text_of(words)}"
                )
        results.setdefault(f"{name}: other words cut at veil", []).extend(
            is_cut[(100 * times_s[harmless].mean(1)).astype(int)]
        )
    for title, each in results.items():
        print(f"{title}: {np.mean(each):.1%} of {len(each)}")


if __name__ == "__main__":
    main()
