"""The greeting, and messages of bounded size and time."""

import base64
import contextlib
import json
import socket
import ssl
import struct
import time
from collections.abc import Iterator
from typing import Any, TypeVar

from voiceveil.errors import UserError

VERSION = 1
DEFAULT_PORT = 47_800
PAIRING, SESSION = 1, 2
SMALL_BYTES, LARGEST_BYTES = 4_096, 2_500_000
TIMEOUT_S = 5.0
_MAGIC = b"VVLK"
_Value = TypeVar("_Value")


class LinkError(OSError):
    """The message names the cause and the remedy."""


class RefusedError(LinkError):
    """The other device said no."""


def printable(text: str, longest: int) -> str:
    """What a peer says is shown in terminals and windows."""
    return "".join(each if each.isprintable() else " " for each in text[:longest]).strip()


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Message:
    """A JSON object from a peer, whose fields are checked as they are taken."""

    def __init__(self, content: bytes) -> None:
        try:
            self._fields = json.loads(content.decode())
        except (ValueError, RecursionError) as error:
            raise LinkError("The other device sent a message that is no JSON.") from error
        if not isinstance(self._fields, dict):
            raise LinkError("The other device sent a message that is no JSON object.")

    def has(self, name: str) -> bool:
        return name in self._fields

    def take(self, name: str, kind: type[_Value]) -> _Value:
        value = self._fields.get(name)
        if type(value) is not kind:
            raise LinkError(f"The other device sent a message without a valid {name!r}.")
        return value

    def data(self, name: str, size: int | None = None) -> bytes:
        with contextlib.suppress(ValueError):
            if len(data := base64.b64decode(self.take(name, str), validate=True)) == size or (data and size is None):
                return data
        raise LinkError(f"The other device sent a message without a valid {name!r}.")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        if connection.family in (socket.AF_INET, socket.AF_INET6):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self.socket.close()

    def read(self, count: int, timeout_s: float = TIMEOUT_S) -> bytes:
        """The time counts for the whole, so that a trickle can't hold a connection open."""
        data, deadline = bytearray(), time.monotonic() + timeout_s
        while len(data) < count:
            self.socket.settimeout(max(1e-3, deadline - time.monotonic()))
            if not (piece := self.socket.recv(min(count - len(data), 65_536))):
                raise ConnectionAbortedError("the other device closed the connection")
            data += piece
            if len(data) < count and time.monotonic() > deadline:
                raise TimeoutError("timed out")
        return bytes(data)

    def write(self, data: bytes) -> None:
        self.socket.settimeout(TIMEOUT_S)
        self.socket.sendall(data)

    def send(self, **fields: Any) -> None:
        content = json.dumps(fields, default=encoded).encode()
        self.write(struct.pack(">I", len(content)) + content)

    def receive(self, most_bytes: int = SMALL_BYTES, timeout_s: float = TIMEOUT_S) -> Message:
        (size,) = struct.unpack(">I", self.read(4, timeout_s))
        if size > most_bytes:
            raise LinkError(f"The other device sent a message of {size} bytes, where {most_bytes} is the limit.")
        message = Message(self.read(size, timeout_s))
        if message.has("error"):
            raise RefusedError(printable(message.take("error", str), 400))
        return message

    def secure(self, context: ssl.SSLContext, as_server: bool) -> bytes:
        """Starts TLS, and gives the other side's certificate."""
        self.socket.settimeout(TIMEOUT_S)
        self.socket = secured = context.wrap_socket(self.socket, server_side=as_server)
        return secured.getpeercert(binary_form=True) or b""

    def greet(self, purpose: int) -> None:
        self.write(_MAGIC + bytes([VERSION, purpose]))
        self._check_greeting(self.read(5))

    def await_greeting(self) -> int:
        greeting = self.read(6, timeout_s=2)
        if greeting.startswith(_MAGIC):
            self.write(_MAGIC + bytes([VERSION]))
        self._check_greeting(greeting)
        return greeting[5]

    @staticmethod
    def _check_greeting(greeting: bytes) -> None:
        if not greeting.startswith(_MAGIC):
            raise LinkError("What answers there is not voiceveil. Check the address and the port.")
        if greeting[4] != VERSION:
            raise RefusedError(
                f"The other device speaks version {greeting[4]} of the link, and this one {VERSION}. "
                "Install the same voiceveil on both."
            )


def split_address(address: str) -> tuple[str, int]:
    """HOST, HOST:PORT or [IPv6]:PORT."""
    host, port = address.strip(), str(DEFAULT_PORT)
    if host.count(":") == 1 or "]:" in host:
        host, _, port = host.rpartition(":")
    if not (host := host.strip("[]")) or not port.isdecimal() or len(port) > 5 or int(port) > 65_535:
        raise UserError(f"The address is {address!r}. Write it as HOST or HOST:PORT, as in kitchen.local:47800.")
    return host, int(port)


@contextlib.contextmanager
def explained(address: str) -> Iterator[None]:
    try:
        yield
    except LinkError:
        raise
    except ssl.SSLCertVerificationError as error:
        raise RefusedError(
            f"The device at {address} is not the one that was paired. If it is new, pair again."
        ) from error
    except OSError as error:
        if isinstance(error, ssl.SSLError) and "ALERT" in str(error):
            raise RefusedError(f"The device at {address} has ended this pairing. Pair again.") from error
        raise LinkError(
            f"The link to {address} failed ({error.strerror or error}). Check that `voiceveil link serve` runs there, "
            "listens on that address, and still has this pairing."
        ) from error


def dial(address: str, purpose: int, context: ssl.SSLContext) -> tuple[Channel, bytes]:
    """The channel, and the other device's certificate."""
    channel = Channel(socket.create_connection(split_address(address), timeout=2))
    try:
        channel.greet(purpose)
        return channel, channel.secure(context, as_server=False)
    except BaseException:
        channel.close()
        raise
