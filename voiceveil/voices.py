"""The voices that `veil` can speak in. None of them depends on the user's own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Voice:
    """`formants` scales the frequencies of the voice model's own spectra."""

    pitch_hz: float
    formants: float


DEFAULT_VOICE = "neutral"
VOICES = {"neutral": Voice(155, 0.91), "female": Voice(235, 1.05), "male": Voice(112, 0.86)}
# For the people of one recording, in the order in which they first speak: the most unlike come first.
CAST = (VOICES["male"], VOICES["female"], VOICES["neutral"], Voice(88, 0.8), Voice(300, 1.14), Voice(190, 0.98))


def check_voice(name: object) -> str:
    if not isinstance(name, str) or name not in VOICES:
        raise ValueError(f"There is no voice {name!r}. Choose one of {', '.join(VOICES)}.")
    return name
