"""`voiceveil link serve`: a thread for each connection, within limits that a flood can't get past."""

import contextlib
import functools
import signal
import socket
import ssl
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator

import filelock

from voiceveil.app.control.notices import say
from voiceveil.app.data import pool
from voiceveil.app.peering import code
from voiceveil.app.peering.inbox import Inbox
from voiceveil.app.peering.mixer import Mixer
from voiceveil.app.peering.pair import accept_pairing
from voiceveil.app.peering.reading import reader_of, reading_problem
from voiceveil.app.store.peers import Peer, PeerWatch, drop_peer, receiver_identity
from voiceveil.app.voiceprints import service
from voiceveil.errors import UserError
from voiceveil.filter import Filter
from voiceveil.link import packets, wire
from voiceveil.treatment import Treatment

MOST_UNAUTHENTICATED, MOST_FROM_ONE_HOST, MOST_SESSIONS, MOST_OF_ONE_PEER = 64, 8, 16, 3
_ACCEPT_PAUSE_S = 0.01
_IDLE_S = 3
_BURST_PACKETS = 150
_REQUESTS = service.REQUESTS | pool.REQUESTS


class _ConnectionLimit:
    """Counts connections, in all and by who holds them."""

    def __init__(self, most: int, most_of_one: int) -> None:
        self._limits, self._taken, self._lock = (most, most_of_one), Counter[str](), threading.Lock()

    @contextlib.contextmanager
    def take(self, holder: str) -> Iterator[None]:
        with self._lock:
            if self._taken.total() >= self._limits[0] or self._taken[holder] >= self._limits[1]:
                raise wire.LinkError("The receiver has too many connections. Try again later.")
            self._taken[holder] += 1
        try:
            yield
        finally:
            with self._lock:
                self._taken -= Counter([holder])


class Receiver:
    def __init__(self, mixer: Mixer, same_room: bool) -> None:
        self._mixer, self._same_room, self._identity, self._peers = mixer, same_room, receiver_identity(), PeerWatch()
        self._unauthenticated, self._sessions = (
            _ConnectionLimit(MOST_UNAUTHENTICATED, MOST_FROM_ONE_HOST),
            _ConnectionLimit(MOST_SESSIONS, MOST_OF_ONE_PEER),
        )
        self._for_pairing = self._identity.context(True, None)
        self._for_sessions = functools.lru_cache(1)(functools.partial(self._identity.context, True))
        Filter(48_000)  # compiles now what the first packet will need

    def accept_forever(self, listener: socket.socket) -> None:
        while True:
            with contextlib.suppress(OSError), contextlib.ExitStack() as held:
                connection, (host, *_) = listener.accept()
                held.enter_context(connection)
                held.enter_context(self._unauthenticated.take(host))
                threading.Thread(
                    target=self._serve, args=(wire.Channel(connection), held.pop_all()), daemon=True
                ).start()
            # However many call, the streams keep most of the interpreter's time.
            time.sleep(_ACCEPT_PAUSE_S)

    def _serve(self, channel: wire.Channel, unauthenticated: contextlib.ExitStack) -> None:
        with contextlib.suppress(OSError), contextlib.closing(channel), unauthenticated:
            try:
                if channel.await_greeting() == wire.PAIRING:
                    channel.secure(self._for_pairing, as_server=True)
                    if receiver_identity() != self._identity:
                        raise wire.LinkError("Its data was erased. Start `voiceveil link serve` again.")
                    peer = accept_pairing(channel, self._identity, self._same_room)
                    say(f"Paired with {peer.name}, which {peer.describe()}.")
                    code.new_code()
                    return
                known = self._peers.by_certificate()
                context = self._for_sessions(tuple(peer.der for peer in known.values() if not peer.address))
                if sender := known.get(wire.encoded(channel.secure(context, as_server=True))):
                    unauthenticated.close()
                    with self._sessions.take(sender.id):
                        self._session(channel, sender)
            except (wire.LinkError, ValueError) as error:
                if isinstance(channel.socket, ssl.SSLSocket):
                    channel.send(error=f"The receiver says: {error}")

    def _session(self, channel: wire.Channel, peer: Peer) -> None:
        message = channel.receive(wire.LARGEST_BYTES)
        request = message.take("request", str)
        if request == "erase":  # also after the pairing has expired
            drop_peer(peer)
            channel.send(erased=True)
            say(f"{peer.name} has ended the pairing, and all that was held of it is erased.")
            return
        self._peers.check(peer)
        if request == "stream":
            self._stream(channel, peer, message)
        elif request in _REQUESTS:
            say(f"{peer.name}: {_REQUESTS[request](channel, peer.id, message)}.")
        else:
            raise wire.LinkError("It does not know that request. Install the same voiceveil on both devices.")

    def _stream(self, channel: wire.Channel, peer: Peer, hello: wire.Message) -> None:
        if hello.take("models", str) != packets.models_id():
            raise wire.LinkError("The two devices have different models. Install the same voiceveil on both.")
        language, size = wire.printable(hello.take("language", str), 8), packets.packet_bytes(peer.weakest)
        problem = reading_problem(language)
        inbox = Inbox(None if problem else functools.partial(reader_of, language))
        channel.send(words_problem=problem)
        self._mixer.add(inbox)
        say(f"{peer.name} is sending.")
        try:
            credit, counted_at = float(_BURST_PACKETS), time.monotonic()
            while True:
                for _ in range(packets.PACKETS_PER_RECEIPT):
                    packet = packets.unpack(channel.read(size, _IDLE_S))
                    if Treatment(packets.LEVEL_OF[packet.kind]).is_weaker_than(Treatment(peer.weakest)):
                        raise wire.LinkError("A packet is of a level that the pairing does not allow.")
                    inbox.accept(packet)
                self._peers.check(peer)
                earned, counted_at = 1.2 * (time.monotonic() - counted_at) / packets.PERIOD_S, time.monotonic()
                if (credit := min(_BURST_PACKETS, credit + earned) - packets.PACKETS_PER_RECEIPT) < 0:
                    raise wire.LinkError("The packets come too fast.")
                channel.write(b"\0")
        except wire.LinkError as error:
            say(f"{peer.name}: {error}")
        finally:
            self._mixer.remove(inbox)
            say(f"{peer.name} has stopped sending.")


def serve(address: str, output: str | None, rate_hz: int | None, same_room: bool) -> None:
    host, port = wire.split_address(address)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(code.receiver_lock().acquire(timeout=0.5))
        except filelock.Timeout as error:
            raise UserError("A receiver is running already. For a new code, run `voiceveil link code`.") from error
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = stack.enter_context(socket.create_server((host, port), family=family))
        except OSError as error:
            raise OSError(f"Can't listen on {address}: {error.strerror}. Choose another --listen.") from error
        mixer, stop = Mixer(output, rate_hz), threading.Event()
        receiver = Receiver(mixer, same_room)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        sys.setswitchinterval(0.001)
        stack.callback(code.end_code)
        code.new_code()
        say(f"Listening on {f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}.")
        threading.Thread(target=receiver.accept_forever, args=(listener,), daemon=True).start()
        threading.Thread(target=_show_codes, daemon=True).start()
        with contextlib.suppress(BrokenPipeError):
            mixer.run(stop)


def _show_codes() -> None:
    shown = None
    while True:
        if (current := code.current_code()) != shown:
            say(f"Pairing code: {current}" if current else "That code is dead. `voiceveil link code` gives a new one.")
        shown = current
        time.sleep(0.5)
