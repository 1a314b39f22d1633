"""Word errors and time of each recognizer, as `voiceveil file` runs it."""

import argparse
import csv
import re
import time
from pathlib import Path

import jiwer
import numpy as np

from benchmarks.material.corpus import load_clips
from voiceveil.app.audio.listening import read_start
from voiceveil.models import hub
from voiceveil.words.catalog import needed_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of
from voiceveil.words.scribe import Scribe, text_of


def load(speech: Path) -> list[tuple[np.ndarray, str]]:
    if speech.is_dir():
        return [(clip.audio, clip.text) for clip in load_clips(speech)[::4]]
    rows = csv.DictReader(speech.read_text("utf-8").splitlines(), delimiter="\t")
    return [(read_start(speech.with_name(f"{row['id']}.flac"), 600), row["text"]) for row in rows]


def normal(text: str) -> str:
    text = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(re.findall(r"[\w']+", re.sub(r"\bmr\b", "mister", re.sub(r"\bmrs\b", "missus", text))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="LibriSpeech/dev-clean, or a table of id and text beside ID.flac")
    parser.add_argument("models", nargs="+", help="as in openai/whisper-base")
    parser.add_argument("--language", default="en")
    args = parser.parse_args()
    clips = load(args.speech)
    phrases = [list(phrases_of([audio])) for audio, _ in clips]
    for name in args.models:
        for file in hub.missing(needed_files(choices := WordsChoices(args.language, name))):
            hub.download(file)
        scribe, started = Scribe(choices), time.process_time()
        texts = [normal(" ".join(text_of(scribe.hear_closely(phrase)) for phrase in each)) for each in phrases]
        share = (time.process_time() - started) / sum(len(audio) / 16_000 for audio, _ in clips)
        errors = jiwer.wer([normal(text) for _, text in clips], texts)
        print(f"{name}: WER {errors:.1%} in {len(clips)} clips, {share:.2f} CPU s for each second", flush=True)


if __name__ == "__main__":
    main()
