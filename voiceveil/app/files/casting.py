"""Gives each speaker of a recording a voice."""

from collections.abc import Mapping
from dataclasses import dataclass

from voiceveil.app.files.rows import speaker_key
from voiceveil.voices import CAST, NUMBER_BYTES, Voice, drawn, voice_named

OWN = "own"


@dataclass(frozen=True)
class Casting:
    """The `voices` of the speakers. Those who keep their `own` have one too, for where someone else may be heard."""

    voices: dict[str, Voice]
    own: frozenset[str]


def cast(speakers: list[str], wishes: Mapping[str, str], for_all: str | None) -> Casting:
    """`wishes` has voices by `speaker_key`. Everyone else gets `for_all`, or else a voice that nobody has yet."""
    wished = {speaker: wishes[speaker_key(speaker)] for speaker in speakers if speaker_key(speaker) in wishes}
    voices = {speaker: voice_named(name) for speaker, name in wished.items() if name != OWN}
    # "Speaker 2" keeps the second voice, whoever speaks first after a correction.
    usual = {str(number): voice for number, voice in enumerate(CAST, 1)}
    for speaker in sorted(speakers, key=lambda speaker: speaker_key(speaker) not in usual):
        if speaker in voices:
            continue
        if for_all:
            voices[speaker] = voice_named(for_all)
            continue
        free = [voice for voice in (usual.get(speaker_key(speaker)), *CAST) if voice and voice not in voices.values()]
        voices[speaker] = free[0] if free else voice_named(drawn(len(voices).to_bytes(NUMBER_BYTES)))
    return Casting(voices, frozenset(speaker for speaker, name in wished.items() if name == OWN))
