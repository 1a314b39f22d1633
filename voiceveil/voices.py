"""The voices that `veil` can speak in. None of them depends on the user's own."""

import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass

from voiceveil.dsp.timbre import QUIRK_COUNT, usual_formants


@dataclass(frozen=True)
class Voice:
    """`formants` scales the frequencies of the voice model's own spectra. `quirks` lie between -1 and 1."""

    pitch_hz: float
    formants: float
    quirks: tuple[float, ...] = ()


DEFAULT_VOICE, RANDOM, ALIAS, DRAWN = "neutral", "random", "alias:", "drawn:"
VOICES = {"neutral": Voice(155, 0.91), "female": Voice(235, 1.05), "male": Voice(112, 0.86)}
# For the people of one recording, in the order in which they first speak: the most unlike come first.
CAST = (VOICES["male"], VOICES["female"], VOICES["neutral"], Voice(88, 0.8), Voice(300, 1.14), Voice(190, 0.98))
NUMBER_BYTES = 4
_LOWEST_HZ, _HIGHEST_HZ, _SIZE_SPREAD, _LONGEST_ALIAS = 85, 280, 0.05, 64


def check_voice(name: object) -> str:
    """Gives the name in its usual spelling."""
    text = unicodedata.normalize("NFC", name) if isinstance(name, str) else ""
    spelt = re.sub(r"\s*:\s*", ":", " ".join(text.casefold().split()), count=1)
    is_alias = spelt.startswith(ALIAS) and 0 < len(spelt) - len(ALIAS) <= _LONGEST_ALIAS and spelt.isprintable()
    is_drawn = re.fullmatch(f"{DRAWN}[0-9]{{1,10}}", spelt) and number_of(spelt) < 256**NUMBER_BYTES
    if not (spelt in (*VOICES, RANDOM) or is_alias or is_drawn):
        raise ValueError(
            f"There is no voice {name!r}. Choose one of {', '.join(VOICES)}, {RANDOM}, {ALIAS}NAME with up to "
            f"{_LONGEST_ALIAS} characters, or {DRAWN}NUMBER up to {256**NUMBER_BYTES - 1}."
        )
    return spelt


def drawn(number: bytes) -> str:
    return f"{DRAWN}{int.from_bytes(number[:NUMBER_BYTES])}"


def number_of(name: str) -> int:
    return int(name.removeprefix(DRAWN))


def settled(name: str) -> str:
    """Draws `random`, so that several filters can share the result."""
    return drawn(secrets.token_bytes(NUMBER_BYTES)) if check_voice(name) == RANDOM else check_voice(name)


def voice_named(name: str) -> Voice:
    if (name := settled(name)) in VOICES:
        return VOICES[name]
    if name.startswith(ALIAS):
        raise ValueError(f"An alias needs the secret of the voiceveil command. In Python, give {DRAWN}NUMBER.")
    # Users' aliases rest on this rule, so it must never change.
    dice = hashlib.shake_256(b"voiceveil voice" + number_of(name).to_bytes(NUMBER_BYTES)).digest(2 + QUIRK_COUNT)
    pitch_hz = _LOWEST_HZ * (_HIGHEST_HZ / _LOWEST_HZ) ** (dice[0] / 255)
    size, *quirks = (each / 127.5 - 1 for each in dice[1:])
    return Voice(pitch_hz, usual_formants(pitch_hz) * (1 + _SIZE_SPREAD * size), tuple(quirks))
