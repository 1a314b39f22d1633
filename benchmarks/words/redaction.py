"""How many names, numbers and addresses redaction finds in speech. wav2vec2 gives the true words' times."""

import argparse
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers

from benchmarks.material.corpus import RATE_HZ
from voiceveil.app.files.masks import covered
from voiceveil.app.files.rows import Action
from voiceveil.app.files.source import Source
from voiceveil.app.files.transcriber import Transcriber
from voiceveil.words.catalog import LIVE_RECOGNIZER, PARAKEET
from voiceveil.words.choices import WordsChoices
from voiceveil.words.reader import Reader

_ALIGNER = "facebook/wav2vec2-base-960h"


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
    for name, labels in (line.split(" ", 1) for line in lines if line[0].isdigit()):
        reader, chapter, _ = name.split("-")
        texts = (speech / reader / chapter / f"{reader}-{chapter}.trans.txt").read_text()
        text = re.sub(rf"\b({labels.replace(', ', '|')})\b", r"{\1}", re.search(f"{name} (.*)", texts)[1].lower())
        yield "real", soundfile.read(speech / reader / chapter / f"{name}.flac", dtype="float32")[0], text
    for reader in (Reader(WordsChoices(), voice) for voice in ("male", "female")):
        for text in (line for line in lines if not line[0].isdigit()):
            yield "synthetic", reader.say(re.sub("[{}]", "", text), RATE_HZ), text


def _words(text: str) -> list[str]:
    return re.findall("[a-z']+", text.lower())


def score(transcriber: Transcriber, audio: np.ndarray, text: str, times_s: np.ndarray) -> Iterator[tuple[str, bool]]:
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder, "case.wav"), audio, RATE_HZ, "FLOAT")
        rows, _ = transcriber.find_rows(Source(path), None)
    kept, frames = [row for row in rows if row.action is Action.KEEP], len(audio) // 160 + 100
    is_cut = (~covered(kept, frames, 1) | covered((row for row in rows if row not in kept), frames, 1))[:, 0]
    plain = set(_words(re.sub("{.*?}", "", text)))
    strange = [word for row in kept for word in row.heard if "".join(_words(word.text)) not in plain]
    harmless = np.ones(len(times_s), bool)
    for found in re.finditer("{(.*?)}", text):
        first = len(_words(text[: found.start()]))
        own = slice(first, first + len(_words(found[1])))
        start_s, end_s, harmless[own] = times_s[own].min(), times_s[own].max(), False
        whole = bool(is_cut[round(100 * start_s) : round(100 * end_s)].all())
        unsaid = not any(start_s < (word.start_s + word.end_s) / 2 < end_s for word in strange)
        yield from (("cut whole at veil", whole), ("left out at words", unsaid))
        if not (whole and unsaid):
            heard = " ".join(row.text if row in kept else f"[{row.text}]" for row in rows)
            print(f"missed ({'at words' if whole else 'at veil' if unsaid else 'both'}) {found[1]}: {heard}")
    yield from (("other words cut at veil", each) for each in is_cut[(100 * times_s[harmless].mean(1)).astype(int)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="LibriSpeech/dev-clean")
    parser.add_argument("recognizers", nargs="*", default=[PARAKEET, LIVE_RECOGNIZER])
    args = parser.parse_args()
    transcribers = {name: Transcriber(WordsChoices(recognizer=name, redact=True)) for name in args.recognizers}
    aligner, results = Aligner(), dict[str, list[bool]]()
    for name, audio, text in cases(args.speech):
        times_s = aligner.times_s(audio, _words(text))
        for recognizer, transcriber in transcribers.items():
            for measure, value in score(transcriber, audio, text, times_s):
                results.setdefault(f"{recognizer}, {name}: {measure}", []).append(value)
    for title, each in sorted(results.items()):
        print(f"{title}: {np.mean(each):.1%} of {len(each)}")


if __name__ == "__main__":
    main()
