"""The sending end: one thread keeps a connection, and another keeps the rhythm."""

import contextlib
import socket
import ssl
import struct
import threading
import time

from voiceveil.app.peering.outbox import Outbox
from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import Peer, PeerWatch
from voiceveil.errors import UserError
from voiceveil.keeps import kept_in_words
from voiceveil.levels import Level
from voiceveil.link import wire
from voiceveil.link.packets import (
    LEVEL_OF,
    PACKETS_PER_RECEIPT,
    PERIOD_S,
    VOICE_NAMES,
    Packet,
    models_id,
    pack,
    packet_bytes,
)
from voiceveil.treatment import Strength, Treatment

# A packet leaves this long after its step was heard, however long the work on it took.
_WORK_S = 0.012
_MOST_UNCONFIRMED = 50
_CHECK_S, _RETRY_S, _REFUSED_RETRY_S = 0.1, 0.5, 5


def check_consent(peer: Peer, treatment: Treatment) -> None:
    if not treatment.is_weaker_than(Treatment(peer.weakest)):
        return
    if treatment.strength is Strength.PARTIAL:
        kept = kept_in_words(treatment.keeps)
        raise UserError(f"{peer.name} may not get {kept}. Keep nothing, or pair again with --allow mask.")
    raise UserError(
        f"{peer.name} may get nothing weaker than {peer.weakest}. "
        f"To send at {treatment.level}, pair again with --allow {treatment.level}."
    )


class Sender:
    def __init__(self, peer: Peer, outbox: Outbox, language: str) -> None:
        self.peer, self._outbox, self._language = peer, outbox, language
        self._problem: str | None = f"Connecting to {peer.name}."
        self._words_problem: str | None = None
        self._channel: wire.Channel | None = None
        self._unconfirmed, self._using = 0, threading.Lock()
        self._told: tuple[wire.Channel | None, str] | None = None
        self.settled = threading.Event()

    @property
    def sending(self) -> bool:
        return self._channel is not None

    def problem(self, level: Level) -> str | None:
        return self._problem or (self._words_problem if level is Level.WORDS else None)

    def keep_connected(self) -> None:
        watch = PeerWatch()
        while True:
            try:
                watch.check(self.peer)
                if not self._channel:
                    self._connect()
                pause_s = _CHECK_S
            except (OSError, UserError) as error:
                self._hang_up(str(error))
                pause_s = _REFUSED_RETRY_S if isinstance(error, wire.RefusedError) else _RETRY_S
            self.settled.set()
            time.sleep(pause_s)

    def _connect(self) -> None:
        with wire.explained(str(self.peer.address)), contextlib.ExitStack() as undo:
            channel = undo.enter_context(contextlib.closing(self.peer.dial()))
            channel.send(request="stream", models=models_id(), language=self._language)
            answer = channel.receive(timeout_s=20)
            trouble = wire.printable(answer.take("words_problem", str), 400)
            self._words_problem = f"{self.peer.name} can't read text aloud. {trouble}" if trouble else None
            note_sending(self.peer.name, f"a live stream, at {self.peer.weakest} or stronger")
            channel.socket.setblocking(False)
            undo.pop_all()
        self._unconfirmed, self._problem, self._channel = 0, None, channel

    def _hang_up(self, problem: str) -> None:
        with self._using:
            channel, self._channel, self._problem = self._channel, None, problem
            if channel:
                # Without this, the system would go on delivering what it has queued.
                with contextlib.suppress(OSError):
                    channel.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                channel.close()

    def keep_rhythm(self) -> None:
        due = time.monotonic()
        while True:
            due = max(due + PERIOD_S, time.monotonic() - PERIOD_S)
            # The microphone's clock is not this one, so the rhythm leans towards it.
            if due - self._outbox.step_arrived_at < 3 * PERIOD_S:
                lead_s = (self._outbox.step_arrived_at + _WORK_S - due + PERIOD_S / 2) % PERIOD_S - PERIOD_S / 2
                due += lead_s / 30
            time.sleep(max(0, due - time.monotonic() - 0.001))
            packet, channel = self._outbox.take(), self._channel
            # A drawn voice's number takes the place of one packet, at the start and after each change.
            if packet.voice not in VOICE_NAMES and self._told != (channel, packet.voice):
                packet, self._told = Packet(voice=packet.voice), (channel, packet.voice)
            try:
                check_consent(self.peer, Treatment(LEVEL_OF[packet.kind]))
                self.peer.check_current()
                data = pack(packet, packet_bytes(self.peer.weakest))
                # Packing codes takes longer than packing nothing, which must not show in when the packet leaves.
                time.sleep(max(0, due - time.monotonic()))
                self._send(data, channel)
            except (wire.LinkError, ValueError) as error:
                self._hang_up(str(error))
            except OSError:
                self._hang_up(f"The link to {self.peer.name} broke, and is made again.")

    def _send(self, data: bytes, meant_for: wire.Channel | None) -> None:
        with self._using:
            if not self._channel or self._channel is not meant_for:
                return
            self._channel.socket.send(data)
            self._unconfirmed += 1
            with contextlib.suppress(ssl.SSLWantReadError):
                for _ in range(_MOST_UNCONFIRMED):
                    if not (receipts := self._channel.socket.recv(64)):
                        raise ConnectionAbortedError
                    self._unconfirmed = max(0, self._unconfirmed - PACKETS_PER_RECEIPT * len(receipts))
            if self._unconfirmed > _MOST_UNCONFIRMED:
                raise TimeoutError
