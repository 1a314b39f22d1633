"""The service's socket. docs/live.md describes the messages."""

import asyncio
import contextlib
import dataclasses
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

from voiceveil.app.control.client import address
from voiceveil.app.control.status import Status
from voiceveil.errors import UserError

LONGEST_REQUEST_BYTES = 1024
MOST_SUBSCRIBERS = 16
_REQUEST_TIMEOUT_S = 1.0
_UNREAD_BYTES = 16_384
# Each connection pauses this thread, so a flood of them can't take the interpreter from the audio.
_PAUSE_S = 0.003
_USAGE = 'Send one line of JSON, of at most 1024 bytes, such as {"command": "status"}.'


def _line(message: object) -> bytes:
    return json.dumps(message, default=dataclasses.asdict).encode() + b"\n"


class Control:
    def __init__(self, obey: Callable[[str, object], object]) -> None:
        self._obey = obey
        self._subscribers: set[asyncio.StreamWriter] = set()

    async def listen(self) -> None:
        """Only the holder of the service's lock may call this, since it replaces a socket that is there."""
        if sys.platform == "win32":
            await asyncio.get_running_loop().start_serving_pipe(
                lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(LONGEST_REQUEST_BYTES), self._serve),
                address(),
            )
        else:
            await asyncio.start_unix_server(self._serve, address(), limit=LONGEST_REQUEST_BYTES, backlog=32)
            Path(address()).chmod(0o600)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        time.sleep(_PAUSE_S)
        with contextlib.suppress(OSError, asyncio.CancelledError):
            try:
                command, value = await self._read_request(reader)
                if command == "subscribe" and len(self._subscribers) >= MOST_SUBSCRIBERS:
                    raise UserError(f"The service has {MOST_SUBSCRIBERS} subscribers already. Close one.")
                writer.write(_line(self._obey("status" if command == "subscribe" else command, value)))
                if command == "subscribe":
                    self._subscribers.add(writer)
                    return
            except ValueError as error:
                writer.write(_line({"error": str(error)}))
        writer.close()

    @staticmethod
    async def _read_request(reader: asyncio.StreamReader) -> tuple[str, object]:
        try:
            request = json.loads(await asyncio.wait_for(reader.readline(), _REQUEST_TIMEOUT_S))
            return str(request["command"]), request.get("value")
        except (ValueError, LookupError, TypeError, RecursionError, TimeoutError) as error:
            raise UserError(_USAGE) from error

    def publish(self, status: Status) -> None:
        for writer in list(self._subscribers):
            if writer.is_closing() or writer.transport.get_write_buffer_size() > _UNREAD_BYTES:
                self._subscribers.remove(writer)
                writer.transport.abort()
            else:
                writer.write(_line(status))
