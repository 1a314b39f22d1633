"""Reads folders in LibriSpeech's layout."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

HELD_OUT = ("test-clean", "dev-clean")


@dataclass(frozen=True)
class Utterance:
    path: Path
    text: str

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def speaker(self) -> str:
        return self.name.split("-")[0]


def read_corpus(folders: Iterable[Path]) -> list[Utterance]:
    """Every utterance under the folders that has both audio and a transcript."""
    found = {}
    for folder in folders:
        for transcript in folder.rglob("[0-9]*.trans.txt"):
            for line in transcript.read_text().splitlines():
                name, text = line.split(" ", 1)
                path = transcript.with_name(f"{name}.flac")
                if path.exists():
                    found[name] = Utterance(path, text.lower())
    return [found[name] for name in sorted(found)]


def read_training_corpus(folders: Iterable[Path]) -> list[Utterance]:
    """Like `read_corpus`, but refuses the parts that are kept for measuring."""
    utterances = read_corpus(folders)
    for utterance in utterances:
        if set(HELD_OUT) & set(utterance.path.resolve().parts):
            raise SystemExit(f"{utterance.path} is held out from training. Name the other parts one by one.")
    return utterances
