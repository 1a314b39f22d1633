"""Privacy and word errors of each level and baseline."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import jiwer
import numpy as np
import soundfile

from benchmarks.anonymizer.systems import SYSTEMS
from benchmarks.material.corpus import RATE_HZ, Clip, load_clips
from benchmarks.material.distortions import at_snr
from benchmarks.measures import attacks
from benchmarks.measures.pretrained import transcribe, voice_traits
from training.material.augment import Sounds


def _attack(clips: list[Clip], real: list[dict], heard: list[dict]) -> dict[str, float]:
    labels = np.array([clip.speaker for clip in clips]), np.array([clip.sex for clip in clips])
    traits = {key: np.array([each[key] for each in heard]) for key in heard[0]}
    return {
        "eer_ignorant": attacks.ignorant([each["embedding"] for each in real], traits["embedding"], *labels),
        "eer_adapted": attacks.adapted(traits, *labels, utterances=1),
        "eer_adapted_long": attacks.adapted(traits, *labels, utterances=4),
        "sex_accuracy": attacks.guessed(traits, *labels),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech, such as LibriSpeech/dev-clean")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--recognizer", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--words-only", action="store_true", help="skip the attacks")
    parser.add_argument("--samples", type=Path, help="a folder for samples to listen to, before and after")
    parser.add_argument("--cafe", type=Path, help="a folder with a background, to mix in at 10 dB before filtering")
    parser.add_argument(
        "--record", type=Path, help="a JSON file that gathers the figures, for benchmarks.anonymizer.tradeoff"
    )
    args = parser.parse_args()
    clips, rng = load_clips(args.speech), np.random.default_rng(0)
    clips, every = (clips[::4], 1) if args.words_only else (clips, 4)
    real = [] if args.words_only else [voice_traits(clip.audio) for clip in clips]
    if args.cafe:
        cafe = Sounds([args.cafe])
        clips = [replace(clip, audio=at_snr(clip.audio, cafe.draw(len(clip.audio), rng), 10)) for clip in clips]
    for name in args.systems:
        outputs = [SYSTEMS[name](clip.audio).astype(np.float32) for clip in clips]
        figures = {}
        if real:
            figures = _attack(clips, real, real if name == "untouched" else [voice_traits(each) for each in outputs])
        transcripts = [transcribe(output, args.recognizer) for output in outputs[::every]]
        figures["wer"] = 100 * jiwer.wer([clip.text for clip in clips[::every]], transcripts)
        print(name, json.dumps({key: round(value, 1) for key, value in figures.items()}), flush=True)
        if args.record:
            earlier = json.loads(args.record.read_text()) if args.record.exists() else {}
            args.record.write_text(json.dumps(earlier | {name: figures}))
        if args.samples:
            args.samples.mkdir(parents=True, exist_ok=True)
            for clip, output in zip(clips[::40], outputs[::40], strict=True):
                soundfile.write(args.samples / f"{clip.name}-{name}.wav", output.clip(-1, 1), RATE_HZ)
                soundfile.write(args.samples / f"{clip.name}-before.wav", clip.audio, RATE_HZ)


if __name__ == "__main__":
    main()
