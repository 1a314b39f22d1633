"""Reads transcribed speech: folders in LibriSpeech's layout, and speechocean762's `train` or `test`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

HELD_OUT = ("test-clean", "dev-clean")
OLDEST_CHILD = 15


@dataclass(frozen=True)
class Utterance:
    """`sex` is F, M or empty. Only speechocean762 gives an `age`."""

    path: Path
    text: str
    name: str
    sex: str = ""
    age: int | None = None

    @property
    def speaker(self) -> str:
        return self.name.split("-")[0]


def _table(path: Path) -> dict[str, str]:
    return dict(line.split(None, 1) for line in path.read_text().splitlines())


def _speechocean(folder: Path) -> Iterator[Utterance]:
    paths, speakers, sexes, ages = (_table(folder / name) for name in ("wav.scp", "utt2spk", "spk2gender", "spk2age"))
    for name, text in _table(folder / "text").items():
        speaker, path = speakers[name], folder.parent / paths[name]
        yield Utterance(path, text.lower(), f"ocean{speaker}-{name}", sexes[speaker].upper(), int(ages[speaker]))


def sexes_in_librispeech(folder: Path) -> dict[str, str]:
    """By speaker. It is empty if the folder is no part of LibriSpeech."""
    table = folder.resolve().parent / "SPEAKERS.TXT"
    lines = table.read_text().splitlines() if table.exists() else []
    return {row[0].strip(): row[1].strip() for row in (line.split("|") for line in lines if line[0] != ";")}


def _librispeech(folder: Path) -> Iterator[Utterance]:
    sexes = sexes_in_librispeech(folder)
    for transcript in folder.rglob("[0-9]*.trans.txt"):
        for name, text in _table(transcript).items():
            yield Utterance(transcript.with_name(f"{name}.flac"), text.lower(), name, sexes.get(name.split("-")[0], ""))


def read_corpus(folders: Iterable[Path]) -> list[Utterance]:
    """Every utterance under the folders that has both audio and a transcript."""
    found = {}
    for folder in folders:
        read = _speechocean if (folder / "wav.scp").exists() else _librispeech
        found |= {utterance.name: utterance for utterance in read(folder) if utterance.path.exists()}
    return [found[name] for name in sorted(found)]


def check_trainable(path: Path) -> Path:
    parts = path.resolve().parts
    if set(HELD_OUT) & set(parts) or (parts[-1] == "test" and (path / "wav.scp").exists()):
        raise SystemExit(f"{path} is held out from training. Name the other parts one by one.")
    return path


def read_training_corpus(folders: Iterable[Path]) -> list[Utterance]:
    """Like `read_corpus`, but refuses the parts that are kept for measuring."""
    utterances = read_corpus(map(check_trainable, folders))
    for utterance in utterances:
        check_trainable(utterance.path)
    return utterances
