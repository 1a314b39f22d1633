"""What else a classifier can guess from the output: the room, the background, age, accent and emotion."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.anonymizer.systems import SYSTEMS
from benchmarks.material.corpus import RATE_HZ, load_clips
from benchmarks.material.distortions import at_snr
from benchmarks.material.rooms import load_aachen, through
from benchmarks.measures import attacks
from benchmarks.measures.pretrained import voice_traits
from training.material.audio import read_audio
from training.material.corpus import OLDEST_CHILD, read_corpus

_ROOMS, _EMOTIONS, _CUT_S = ("booth", "office", "lecture"), "WTNF", 2


def _probe(recordings: list[np.ndarray], speakers: list[str], **labels: list) -> None:
    for system in ("untouched", "veil"):
        heard = [voice_traits(SYSTEMS[system](audio)) for audio in recordings]
        traits = {key: np.array([each[key] for each in heard]) for key in heard[0]}
        for name, values in labels.items():
            accuracy = attacks.guessed(traits, np.array(speakers), np.array(values))
            print(
                f"{name}, {system}: {accuracy:.0f}% of {len(values)}; chance is {1 / len(set(values)):.0%}", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a part of LibriSpeech")
    parser.add_argument("aachen", type=Path, help="the folder AIR_1_4")
    parser.add_argument("speechocean", type=Path, help="speechocean762's folder `test`")
    parser.add_argument("emodb", type=Path, help="the folder `wav` of the Berlin Database of Emotional Speech")
    parser.add_argument("--scenes", type=Path, nargs="+", required=True, help="a long recording of each background")
    args, rng = parser.parse_args(), np.random.default_rng(0)
    clips, responses = load_clips(args.speech, 4), load_aachen(args.aachen)
    sounds, placed = [read_audio(path) for path in args.scenes], []
    rooms, scenes = rng.choice(_ROOMS, len(clips)), rng.integers(len(sounds), size=len(clips))
    for clip, room, scene in zip(clips, rooms, scenes, strict=True):
        audio = through(clip.audio[: 5 * RATE_HZ], rng.choice([r for r in responses if r.room == room]).samples)
        placed.append(at_snr(audio, np.roll(sounds[scene], rng.integers(len(sounds[scene])))[: len(audio)], 15))
    _probe(placed, [clip.speaker for clip in clips], room=list(rooms), background=list(scenes))

    learners = read_corpus([args.speechocean])[::20]
    spoken = [soundfile.read(each.path, dtype="float32")[0] for each in learners]
    _probe(spoken, [each.speaker for each in learners], child=[each.age <= OLDEST_CHILD for each in learners])

    # Both sets are cut to one length, from where the speech begins, so that length and pauses give less away.
    adults = [(each.speaker, audio) for each, audio in zip(learners, spoken, strict=True) if each.age > OLDEST_CHILD]
    both = adults + [(clip.speaker, clip.audio) for clip in clips[::2]]
    cut = [audio[np.argmax(np.abs(audio) > 0.3 * audio.max()) :][: _CUT_S * RATE_HZ] for _, audio in both]
    _probe(cut, [speaker for speaker, _ in both], accent=[n < len(adults) for n in range(len(both))])

    acted = [path for path in sorted(args.emodb.glob("*.wav")) if path.name[5] in _EMOTIONS][::2]
    _probe(list(map(read_audio, acted)), [path.name[:2] for path in acted], emotion=[path.name[5] for path in acted])


if __name__ == "__main__":
    main()
