"""Word errors where speech is hard: in noise, in a room, by telephone, whispered, accented, and not in English."""

import argparse
import gzip
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import jiwer
import numpy as np
import soundfile

from benchmarks.anonymizer.systems import SYSTEMS
from benchmarks.material.corpus import RATE_HZ, load_clips
from benchmarks.material.distortions import at_snr, telephone, whispered
from benchmarks.material.rooms import load_aachen, through
from benchmarks.measures.pretrained import plain_words, transcribe
from training.material.audio import read_audio
from training.material.augment import Sounds
from training.material.corpus import OLDEST_CHILD, read_corpus

Sayings = list[tuple[np.ndarray, str]]
LANGUAGES = {"ru": "Russian"}  # the models learnt from Asterisk's Spanish and French
_PASSAGES, _PASSAGE_S, _RT60_S = 8, 20, 0.6


def _prompts(share: Path, language: str) -> Iterator[tuple[np.ndarray, str]]:
    """Asterisk's spoken sentences, but for those with a digit or a note in their text."""
    (folder,) = (share / "asterisk/sounds").glob(f"{language}_??_*")
    table = share / f"doc/asterisk-core-sounds-{language}/core-sounds-{language}.txt.gz"
    lines = re.findall(r"^([\w-]+): ([^\d\n\[<(*#]+)$", gzip.decompress(table.read_bytes()).decode(), re.MULTILINE)
    for index in np.random.default_rng(0).permutation(len(lines)):
        name, text = lines[index]
        if 4 <= len(text.split()) <= 16 and (path := folder / f"{name}.g722").exists():
            yield np.pad(read_audio(path), (0, RATE_HZ // 3)), text


def passages(share: Path, language: str) -> Sayings:
    """Whisper takes as long for one sentence as for half a minute."""
    joined = [(np.zeros(0, np.float32), "")]
    for audio, text in _prompts(share, language):
        if len(joined[-1][0]) > _PASSAGE_S * RATE_HZ:
            joined.append((audio[:0], ""))
        joined[-1] = np.concatenate([joined[-1][0], audio]), f"{joined[-1][1]} {text}"
    return joined[:_PASSAGES]


def english_sets(args: argparse.Namespace) -> dict[str, Sayings]:
    clips, rng, cafe = load_clips(args.speech)[1::8], np.random.default_rng(0), Sounds([args.cafe])
    rooms = sorted(load_aachen(args.aachen), key=lambda room: abs(room.rt60_s - _RT60_S))[:8]
    rt60_s = np.mean([room.rt60_s for room in rooms])
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "quiet": lambda audio: audio,
        "café at 10 dB": lambda audio: at_snr(audio, cafe.draw(len(audio), rng), 10),
        f"room of {rt60_s:.2f} s": lambda audio: through(audio, rng.choice(rooms).samples),
        "telephone": telephone,
        "whispered": whispered,
    }
    sets = {name: [(change(clip.audio), clip.text) for clip in clips] for name, change in changes.items()}
    learners = read_corpus([args.speechocean])
    for name, young in (("accented adults", False), ("children", True)):
        chosen = [each for each in learners if (each.age <= OLDEST_CHILD) == young][::20]
        sets[name] = [(soundfile.read(each.path, dtype="float32")[0], each.text) for each in chosen]
    return sets


def report(name: str, sayings: Sayings, systems: list[str], recognizer: str, language: str = "en") -> None:
    texts, figures = [plain_words(text) for _, text in sayings], []
    for system in systems:
        heard = [transcribe(SYSTEMS[system](audio), recognizer, language) for audio, _ in sayings]
        figures.append(f"{system} {100 * jiwer.wer(texts, heard):.1f}")
    print(f"{name}, {len(' '.join(texts).split())} words: {', '.join(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("aachen", type=Path, help="the folder AIR_1_4")
    parser.add_argument("cafe", type=Path, help="a folder with the sound of a café")
    parser.add_argument("speechocean", type=Path, help="speechocean762's folder `test`")
    parser.add_argument("--share", type=Path, default="/usr/share", help="where Debian puts Asterisk's sounds")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["untouched", "veil"])
    parser.add_argument("--recognizer", default="facebook/wav2vec2-base-960h", help="for English")
    args = parser.parse_args()
    for name, sayings in english_sets(args).items():
        report(name, sayings, args.systems, args.recognizer)
    for language, name in LANGUAGES.items():
        report(name, passages(args.share, language), args.systems, "openai/whisper-small", language)


if __name__ == "__main__":
    main()
