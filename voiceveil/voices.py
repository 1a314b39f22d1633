"""The voices that `veil` can speak in. None of them depends on the user's own."""

import hashlib
import math
import re
import secrets
import unicodedata
from dataclasses import dataclass, replace

from voiceveil.dsp.timbre import QUIRK_COUNT, upper_formants_lowered, usual_formants
from voiceveil.errors import UserError

TRAIT_COUNT = 32


@dataclass(frozen=True)
class Voice:
    """`traits` say who the voice model speaks as, and `formants` scales the frequencies of its spectra.

    TimbreShift reads the `quirks`.
    """

    pitch_hz: float
    formants: float
    quirks: tuple[float, ...] = ()
    traits: tuple[float, ...] = (0.0,) * TRAIT_COUNT


def leads_to(pitch_hz: float) -> tuple[float, float]:
    """The first two traits. They lead from the model's first reader, at zero, to its other readers of that pitch."""
    return 1.0, 3 * math.log(pitch_hz / 155)


def _made_up(pitch_hz: float, seed: bytes, lead: float = 0.8, spread: float = 1.55) -> tuple[float, ...]:
    """The traits of nobody. The readers have a `lead` and a `spread` of 1, and further out a voice is less like any."""
    dice = hashlib.shake_256(b"voiceveil traits" + seed).digest(TRAIT_COUNT - 2)
    return (*(lead * each for each in leads_to(pitch_hz)), *(spread if each & 1 else -spread for each in dice))


DEFAULT_VOICE, RANDOM, ALIAS, DRAWN = "neutral", "random", "alias:", "drawn:"
VOICES = {
    # The default stays near the first reader, who is the clearest.
    "neutral": Voice(155, 0.88, upper_formants_lowered(2.5), _made_up(155, b"0", 0.3, 0.3)),
    "female": Voice(235, 1.05, upper_formants_lowered(2), _made_up(235, b"22", 0.6, 1.3)),
    "male": Voice(112, 0.86, upper_formants_lowered(-2), _made_up(112, b"5", 0.6, 1.3)),
}
# For the people of one recording, in the order in which they first speak: the most unlike come first.
CAST = (
    *(VOICES[name] for name in ("male", "female", "neutral")),
    Voice(88, 0.8, (), _made_up(88, b"1")),
    Voice(300, 1.14, (), _made_up(300, b"2")),
    Voice(190, 0.98, (), _made_up(190, b"3")),
)
NUMBER_BYTES = 4
_LOWEST_HZ, _HIGHEST_HZ, _SIZE_SPREAD, _LONGEST_ALIAS = 85, 280, 0.05, 64


def check_voice(name: object) -> str:
    """Gives the name in its usual spelling."""
    text = unicodedata.normalize("NFC", name) if isinstance(name, str) else ""
    spelt = re.sub(r"\s*:\s*", ":", " ".join(text.casefold().split()), count=1)
    is_alias = spelt.startswith(ALIAS) and 0 < len(spelt) - len(ALIAS) <= _LONGEST_ALIAS and spelt.isprintable()
    is_drawn = re.fullmatch(f"{DRAWN}[0-9]{{1,10}}", spelt) and number_of(spelt) < 256**NUMBER_BYTES
    if not (spelt in (*VOICES, RANDOM) or is_alias or is_drawn):
        raise UserError(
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
        raise UserError(f"An alias needs the secret of the voiceveil command. In Python, give {DRAWN}NUMBER.")
    # Users' aliases rest on this rule and on the voice model. To change either gives every alias another voice.
    seed = number_of(name).to_bytes(NUMBER_BYTES)
    dice = hashlib.shake_256(b"voiceveil voice" + seed).digest(2 + QUIRK_COUNT)
    pitch_hz = _LOWEST_HZ * (_HIGHEST_HZ / _LOWEST_HZ) ** (dice[0] / 255)
    size, *quirks = (each / 127.5 - 1 for each in dice[1:])
    traits = _made_up(pitch_hz, seed)
    return Voice(pitch_hz, usual_formants(pitch_hz) * (1 + _SIZE_SPREAD * size), tuple(quirks), traits)


def in_register(voice: Voice, register: Voice) -> Voice:
    """A drawn voice keeps what is its own. A named one gives way."""
    if voice in VOICES.values():
        return register
    return replace(register, quirks=voice.quirks, traits=register.traits[:2] + voice.traits[2:])
