"""The service's end of the control socket."""

import asyncio
import contextlib
import json
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from voiceveil.app.control import requests
from voiceveil.app.control.client import address
from voiceveil.app.control.status import Status
from voiceveil.errors import UserError, explain

MOST_SUBSCRIBERS = 16
_REQUEST_TIMEOUT_S = 1.0
_UNREAD_BYTES = 16_384
# Each connection pauses this thread, so a flood of them can't take the interpreter from the audio.
_PAUSE_S = 0.003


def _line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


class ControlServer:
    """`answer` gives what is sent back as JSON. While it waits, other requests are served."""

    def __init__(self, answer: Callable[[requests.Request], Awaitable[object]]) -> None:
        self._answer = answer
        self._subscribers: set[asyncio.StreamWriter] = set()

    async def listen(self) -> None:
        """Only the holder of the service's lock may call this, since it replaces a socket that is there."""
        if sys.platform == "win32":
            await asyncio.get_running_loop().start_serving_pipe(
                lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(requests.LONGEST_BYTES), self._serve),
                address(),
            )
        else:
            await asyncio.start_unix_server(self._serve, address(), limit=requests.LONGEST_BYTES, backlog=32)
            Path(address()).chmod(0o600)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        time.sleep(_PAUSE_S)
        with contextlib.suppress(asyncio.CancelledError):
            try:
                request = await self._read_request(reader)
                subscribes = request == requests.Subscribe()
                if subscribes and len(self._subscribers) >= MOST_SUBSCRIBERS:
                    raise UserError(f"The service has {MOST_SUBSCRIBERS} subscribers already. Close one.")
                writer.write(_line(await self._answer(request)))
                if subscribes:
                    self._subscribers.add(writer)
                    return
            except Exception as error:
                writer.write(_line({"error": explain(error)}))
        writer.close()

    @staticmethod
    async def _read_request(reader: asyncio.StreamReader) -> requests.Request:
        try:
            line = await asyncio.wait_for(reader.readline(), _REQUEST_TIMEOUT_S)
        except (ValueError, TimeoutError) as error:
            raise UserError(requests.USAGE) from error
        return requests.Request.from_line(line)

    def publish(self, status: Status) -> None:
        for writer in list(self._subscribers):
            if writer.is_closing() or writer.transport.get_write_buffer_size() > _UNREAD_BYTES:
                self._subscribers.remove(writer)
                writer.transport.abort()
            else:
                writer.write(_line(status.to_json()))
