"""The stream's packets: one every 40 ms, all of one size.

The first four bits give the kind and the voice. The next four are flags; for codes, they say which frames hold speech.
"""

import enum
import functools
import hashlib
from dataclasses import dataclass

import numpy as np

from voiceveil.dsp.frames import FRAMES_PER_STEP
from voiceveil.levels import Level
from voiceveil.link.wire import LinkError
from voiceveil.models.codes import CODE_WIDTH, CODES_PER_STEP, LARGEST_LEVEL, LARGEST_TONE, Codes
from voiceveil.models.runtime import ASSETS
from voiceveil.voices import NUMBER_BYTES, drawn, number_of

PERIOD_S = 0.04
PACKETS_PER_RECEIPT = 5
OPUS_BYTES, _CODES_BYTES = 120, 19
LONGEST_TEXT_BYTES = 1_000
VOICE_NAMES = ("neutral", "female", "male")
LAST_DRAWN = "the drawn voice that was last named"
LAST = MUTED = 1
# Each level and then each tone is a signed half byte.
_LEVEL_COUNT = CODES_PER_STEP * CODE_WIDTH
_NUMBER_COUNT = _LEVEL_COUNT + CODES_PER_STEP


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
    models = b"".join((ASSETS / f"{name}.onnx").read_bytes() for name in ("head", "voice"))
    return hashlib.sha256(models).hexdigest()[:16]


def _pack_codes(kind_and_voice: int, codes: Codes) -> bytes:
    speaking = np.packbits(codes.speaking) >> 4
    halves = np.concatenate([[kind_and_voice], speaking, codes.levels.ravel(), codes.tones]) & 15
    return bytes((halves[::2] << 4 | halves[1::2]).tolist())


def _unpack_codes(data: bytes) -> Codes:
    pairs = np.frombuffer(data, np.int8, _NUMBER_COUNT // 2, 1)
    levels, tones = np.split(np.stack([pairs, pairs << 4], 1).ravel() >> 4, [_LEVEL_COUNT])
    if np.abs(levels).max() > LARGEST_LEVEL or np.abs(tones).max() > LARGEST_TONE:
        raise LinkError("A packet names an unknown sound.")
    speaking = np.unpackbits(np.frombuffer(data, np.uint8, 1))[-FRAMES_PER_STEP:].astype(bool)
    return Codes(levels.reshape(CODES_PER_STEP, CODE_WIDTH), tones, speaking)


def pack(packet: Packet, size: int) -> bytes:
    is_drawn = packet.voice not in VOICE_NAMES
    number = packet.kind << 2 | (len(VOICE_NAMES) if is_drawn else VOICE_NAMES.index(packet.voice))
    if packet.codes:
        data = _pack_codes(number, packet.codes)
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
    return Packet(kind, voice, codes=_unpack_codes(data))


def text_packets(text: str, voice: str) -> list[Packet]:
    data, room = text.replace("\0", " ").encode()[:LONGEST_TEXT_BYTES], _CODES_BYTES - 1
    starts = range(0, len(data), room)
    return [Packet(Kind.TEXT, voice, LAST * (start == starts[-1]), data[start : start + room]) for start in starts]
