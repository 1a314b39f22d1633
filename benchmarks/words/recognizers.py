"""Word errors and time of each Whisper model, as the level `words` runs it."""

import argparse
import re
import time
from pathlib import Path

import jiwer

from benchmarks.material.corpus import load_clips
from voiceveil.models import hub
from voiceveil.words.catalog import needed_files
from voiceveil.words.choices import WordsChoices
from voiceveil.words.phrases import phrases_of
from voiceveil.words.recognizer import Recognizer
from voiceveil.words.scribe import text_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("models", nargs="+", metavar="NAME:CONTEXT_S", help="as in openai/whisper-base:8")
    args = parser.parse_args()
    clips = load_clips(args.speech)[::4]
    phrases = [list(phrases_of([clip.audio])) for clip in clips]
    for name, context_s in (each.rsplit(":", 1) for each in args.models):
        for file in hub.missing(needed_files(choices := WordsChoices(recognizer=name))):
            hub.download(file)
        recognizer, started = Recognizer(choices, least_context_s=float(context_s)), time.process_time()
        texts = [" ".join(text_of(recognizer.recognize(phrase)) for phrase in each).lower() for each in phrases]
        spent_s = (time.process_time() - started) / len(clips)
        texts = [
            " ".join(re.findall(r"[\w']+", text.replace("mr.", "mister").replace("mrs.", "missus"))) for text in texts
        ]
        errors = jiwer.wer([clip.text for clip in clips], texts)
        print(f"{name}, {context_s} s: WER {errors:.1%}, {texts.count('')} empty, {spent_s:.2f} CPU s each", flush=True)


if __name__ == "__main__":
    main()
