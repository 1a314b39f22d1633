"""Word errors on everyday speech, over all speakers and for the tenth of them who fare worst."""

import argparse
import csv
from pathlib import Path

import jiwer
import numpy as np
from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

from benchmarks.anonymizer.systems import SYSTEMS
from benchmarks.measures.pretrained import transcribe_as_written
from training.material.audio import read_audio

PARAKEET = "nvidia/parakeet-tdt-0.6b-v3"


def _spelling(language: str) -> BasicTextNormalizer | EnglishTextNormalizer:
    """Chinese has no spaces, so each character counts as a word."""
    return EnglishTextNormalizer({}) if language == "en" else BasicTextNormalizer(split_letters=language == "zh")


def _error_rates(said: list[str], heard: list[str]) -> tuple[float, float]:
    worst = np.argsort(list(map(jiwer.wer, said, heard)))[-max(1, round(len(said) / 10)) :]
    return 100 * jiwer.wer(said, heard), 100 * jiwer.wer([said[n] for n in worst], [heard[n] for n in worst])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets",
        type=Path,
        nargs="+",
        help="folders with a recording ID.flac for each speaker, and index.tsv with the columns id and text. "
        "A folder whose name has two letters is in that language, and any other in English",
    )
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["untouched", "veil"])
    parser.add_argument("--recognizer", default=PARAKEET)
    args = parser.parse_args()
    for folder in args.sets:
        with (folder / "index.tsv").open(newline="") as index:
            rows = list(csv.DictReader(index, delimiter="\t"))
        language = folder.name if len(folder.name) == 2 else "en"
        spell, recordings = _spelling(language), [read_audio(folder / f"{row['id']}.flac") for row in rows]
        for system in args.systems:
            heard = [transcribe_as_written(SYSTEMS[system](each), args.recognizer, language) for each in recordings]
            overall, worst = _error_rates([spell(row["text"]) for row in rows], list(map(spell, heard)))
            print(f"{folder.name}, {system}: {overall:.1f}, worst tenth {worst:.1f}", flush=True)


if __name__ == "__main__":
    main()
