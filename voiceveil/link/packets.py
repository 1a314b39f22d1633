"""The stream's packets: one every 40 ms, all of one size.

The first four bits give the kind and the voice. Codes fill the next 148; other kinds have four bits of flags.
"""

import enum
import functools
import hashlib
from dataclasses import dataclass

import numpy as np

from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.levels import Level
from voiceveil.link.wire import LinkError
from voiceveil.models.codes import CANDIDATES, STATE_COUNT, Codes
from voiceveil.models.runtime import ASSETS
from voiceveil.voices import NUMBER_BYTES, drawn, number_of

PERIOD_S = 0.04
PACKETS_PER_RECEIPT = 5
OPUS_BYTES, _CODES_BYTES = 120, 19
LONGEST_TEXT_BYTES = 1_000
VOICE_NAMES = ("neutral", "female", "male")
LAST_DRAWN = "the drawn voice that was last named"
LAST = MUTED = 1
_STATE_BITS, _RANK_BITS = 7, 3
_WIDTHS = ([_STATE_BITS] * CANDIDATES + [_RANK_BITS] * (CANDIDATES - 1)) * FRAMES_PER_STEP


class Kind(enum.IntEnum):
    NOTHING, TEXT, CODES, OPUS = range(4)


LEVEL_OF = {Kind.NOTHING: Level.MUTE, Kind.TEXT: Level.WORDS, Kind.CODES: Level.VEIL, Kind.OPUS: Level.MASK}


@dataclass(frozen=True)
class Packet:
    kind: Kind = Kind.NOTHING
    voice: str = VOICE_NAMES[0]
    flags: int = 0
    content: bytes = b""
    codes: Codes | None = None


def packet_bytes(weakest_level: str) -> int:
    return 1 + OPUS_BYTES if weakest_level == Level.MASK else _CODES_BYTES


@functools.cache
def models_id() -> str:
    """Codes mean what the encoder and the voice model learnt them to mean."""
    models = b"".join((ASSETS / f"{name}.onnx").read_bytes() for name in ("classifier", "voice"))
    return hashlib.sha256(models).hexdigest()[:16]


def pack(packet: Packet, size: int) -> bytes:
    is_drawn = packet.voice not in VOICE_NAMES
    number = packet.kind << 2 | (len(VOICE_NAMES) if is_drawn else VOICE_NAMES.index(packet.voice))
    if packet.codes:
        values = np.hstack([packet.codes.states, packet.codes.ranks[:, 1:]]).ravel().tolist()
        for value, width in zip(values, _WIDTHS, strict=True):
            number = number << width | value
        data = number.to_bytes(_CODES_BYTES)
    else:
        content = number_of(packet.voice).to_bytes(NUMBER_BYTES) if is_drawn else packet.content
        data = bytes([number << 4 | packet.flags]) + content
    if len(data) > size:
        raise ValueError(f"a packet of {len(data)} bytes does not fit this pairing's {size}")
    return data.ljust(size, b"\0")


def unpack(data: bytes) -> Packet:
    kind, voice = Kind(data[0] >> 6), (*VOICE_NAMES, LAST_DRAWN)[data[0] >> 4 & 3]
    if voice == LAST_DRAWN and kind == Kind.NOTHING:
        return Packet(kind, drawn(data[1:]))
    if voice == LAST_DRAWN and kind != Kind.CODES:
        raise LinkError("A packet names an unknown voice.")
    if kind != Kind.CODES:
        return Packet(kind, voice, data[0] & 15, data[1:].rstrip(b"\0") if kind == Kind.TEXT else data[1:])
    number, values = int.from_bytes(data[:_CODES_BYTES]), []
    for width in reversed(_WIDTHS):
        number, value = divmod(number, 1 << width)
        values.append(value)
    states, ranks = np.hsplit(np.array(values[::-1], np.uint8).reshape(FRAMES_PER_STEP, -1), [CANDIDATES])
    if states.max() >= STATE_COUNT:
        raise LinkError("A packet names an unknown sound.")
    return Packet(kind, voice, codes=Codes(states, np.pad(ranks, ((0, 0), (1, 0)))))


def text_packets(text: str, voice: str) -> list[Packet]:
    data, room = text.replace("\0", " ").encode()[:LONGEST_TEXT_BYTES], _CODES_BYTES - 1
    starts = range(0, len(data), room)
    return [Packet(Kind.TEXT, voice, LAST * (start == starts[-1]), data[start : start + room]) for start in starts]
