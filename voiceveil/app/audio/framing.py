"""Checks what FFmpeg takes on trust: that a WAV, AIFF or Ogg file is as long as it says."""

import os
import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from voiceveil.errors import UserError

_CUT_OFF = "it is cut off: it ends before its header says it should. Copy it again"
_LONGEST_OGG_PAGE = 65_307
_SLACK_BYTES = 64  # some recorders miscount a little
_MOST_CHUNKS = 10_000
_TAGS = (b"TAG", b"ID3", b"APETAGEX")
_CHUNK_NAME = re.compile(rb"[A-Za-z_(][ -~]{3}")


@dataclass
class Framing:
    """How FFmpeg must open the file, and how many bytes after its sound will stay unread."""

    container: str | None = None
    options: dict[str, str] = field(default_factory=dict)
    unread_bytes: int = 0


def check_framing(path: Path) -> Framing:
    with path.open("rb") as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(10)
        if not size:
            raise UserError("it is empty (0 bytes). Copy it again")
        start = _tag_bytes(head)
        file.seek(start)
        head = file.read(12)
        if head[:4] == b"OggS" and _ends_within_a_page(file, size):
            raise UserError(_CUT_OFF)
        if head[:4] + head[8:] in (b"RIFFWAVE", b"RF64WAVE"):
            framing = _walk_chunks(file, size, "<", b"data")
            return Framing("wav", framing.options | {"skip_initial_bytes": str(start)}, framing.unread_bytes)
        if head[:4] + head[8:11] == b"FORMAIF":
            return _walk_chunks(file, size, ">", b"SSND")
        if head[:4] == b"RIFF" and struct.unpack("<I", head[4:8].ljust(4))[0] in range(size + _SLACK_BYTES, 2**31):
            raise UserError(_CUT_OFF)
    return Framing()


def _tag_bytes(head: bytes) -> int:
    """The length of a leading ID3 tag, which states it in four bytes of seven bits."""
    if len(head) < 10 or not head.startswith(b"ID3"):
        return 0
    return 10 + 10 * bool(head[5] & 0x10) + sum(byte << 7 * place for place, byte in enumerate(head[:5:-1]))


def _ends_within_a_page(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - _LONGEST_OGG_PAGE))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _is_unknown(length: int) -> bool:
    """A recorder that writes to a pipe can't know the length, and states a huge one."""
    return 0x7EFF_0000 <= length <= 0x8000_1000 or length >= 0xFFFF_0000


def _walk_chunks(file: BinaryIO, size: int, byte_order: str, sound_name: bytes) -> Framing:
    long_length = None
    for _ in range(_MOST_CHUNKS):
        if len(head := file.read(8)) < 8:
            break
        name, length = struct.unpack(f"{byte_order}4sI", head)
        start = file.tell()
        if name == sound_name:
            length = long_length or length
            if start + length > size + _SLACK_BYTES and (long_length or not _is_unknown(length)):
                raise UserError(_CUT_OFF)
            return _after_the_sound(file, start + length, size, byte_order)
        if start + length > size:
            if not _CHUNK_NAME.fullmatch(name):
                break  # the chunk before was not padded, which FFmpeg copes with
            # FFmpeg would reserve as much memory as the tag claims.
            raise UserError("it is cut off or damaged: a tag claims to be longer than the file. Copy it again")
        if name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        file.seek(start + length + length % 2)
    return Framing()


def _after_the_sound(file: BinaryIO, end: int, size: int, byte_order: str) -> Framing:
    """Tags may follow the sound. Anything else is more sound: the recorder died before it mended its header."""
    if size - end <= _SLACK_BYTES:
        return Framing()
    file.seek(end)
    following = file.read(16).removeprefix(b"\0")
    name, length = struct.unpack_from(f"{byte_order}4sI", following)
    if name in (b"RIFF", b"FORM"):
        return Framing(unread_bytes=size - end)
    if following.startswith(_TAGS) or (_CHUNK_NAME.fullmatch(name) and end + length <= size):
        return Framing()
    # FFmpeg can read on only in a WAV.
    return Framing(options={"ignore_length": "1"}) if byte_order == "<" else Framing(unread_bytes=size - end)
