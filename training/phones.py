"""The sound classes that the content codes name: silence, and three states for each English phone."""

from voiceveil.models.codes import SILENCE

PHONES = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH"
).split()


def state_index(phone: str, position: int) -> int:
    """The class of a phone's beginning (0), middle (1) or end (2). Noises count as silence."""
    return 1 + 3 * PHONES.index(phone) + position if phone in PHONES else SILENCE
