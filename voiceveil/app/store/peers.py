"""The paired devices, and what each was allowed."""

import base64
import contextlib
import dataclasses
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from voiceveil.app.store.formats import Format, Json
from voiceveil.app.store.records import ATTEMPTS, ENROLLMENTS, HELD
from voiceveil.app.store.vault import Document
from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.link import wire
from voiceveil.link.identity import Identity, fingerprint

LONGEST_NAME, MOST_PEERS = 40, 1_000
USUAL_DAYS, LONGEST_DAYS = 365, 3_650


def day_of(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(when))


@dataclass(frozen=True)
class Peer:
    """A peer with an `address` receives from this device, which shows it the key `own` and no other peer.

    A `revoked` one gets nothing more, and is kept only until it has been asked to erase.
    """

    name: str
    certificate: str
    weakest: Level
    expires: int
    address: str | None = None
    own: Identity | None = None
    statistics: bool = False
    revoked: bool = False

    @property
    def der(self) -> bytes:
        return base64.b64decode(self.certificate)

    @property
    def id(self) -> str:
        return fingerprint(self.der)[:32]

    @property
    def expired(self) -> bool:
        return time.time() >= self.expires

    def check_current(self) -> None:
        if self.revoked:
            raise wire.RefusedError(f"The pairing with {self.name} was revoked. Pair again.")
        if self.expired:
            raise wire.RefusedError(f"The pairing with {self.name} expired on {day_of(self.expires)}. Pair again.")

    def describe(self) -> str:
        if self.revoked:
            return "is revoked, and has not confirmed that it erased. `voiceveil link revoke` asks it again"
        flow = f"receives from this device at {self.address}" if self.address else "sends to this device"
        term = f"{'expired on' if self.expired else 'until'} {day_of(self.expires)}"
        statistics = "statistics on; " if self.statistics else ""
        return f"{flow}; weakest level {self.weakest}; {statistics}{term}"

    def consent(self) -> dict[str, object]:
        """All but the keys."""
        shown = {key: getattr(self, key) for key in ("name", "address", "weakest", "statistics", "expired", "revoked")}
        return shown | {"expires": day_of(self.expires)}

    def dial(self) -> wire.Channel:
        assert self.address and self.own
        channel, shown = wire.dial(self.address, wire.SESSION, self.own.context(False, [self.der]))
        if shown != self.der:
            channel.close()
            raise wire.RefusedError(f"The device at {self.address} is not the one that was paired.")
        return channel

    @contextlib.contextmanager
    def session(self) -> Iterator[wire.Channel]:
        with wire.explained(str(self.address)), contextlib.closing(self.dial()) as channel:
            yield channel


@dataclass
class Pairings:
    """The peers by name. `identity` is what this device shows as a receiver."""

    peers: dict[str, Peer] = field(default_factory=dict)
    identity: Identity | None = None


def _add_names(stored: Json) -> Json:
    for name, peer in stored.get("peers", {}).items():
        peer["name"] = name
    return stored


PAIRINGS = Document("peers", "your pairings", Format(Pairings, (_add_names,)))


def load_peers() -> dict[str, Peer]:
    return PAIRINGS.read().peers


def find_peer(name: str, to_send: bool = False) -> Peer:
    peers = load_peers()
    if name not in peers:
        raise UserError(f"No device is paired as {name!r}. Paired: {', '.join(peers) or 'none'}. See `voiceveil link`.")
    if to_send and not peers[name].address:
        raise UserError(f"{name} sends to this device. To send to it, run `voiceveil link serve` there, and pair.")
    if to_send:
        peers[name].check_current()
    return peers[name]


def add_peer(peer: Peer) -> Peer:
    """A peer whose name is taken gets a number."""
    with PAIRINGS.editing() as stored:
        if len(stored.peers) >= MOST_PEERS:
            raise wire.LinkError(f"There are {MOST_PEERS} pairings already. Revoke one.")
        names = [peer.name, *(f"{peer.name}-{number}" for number in range(2, MOST_PEERS + 2))]
        peer = dataclasses.replace(peer, name=next(name for name in names if name not in stored.peers))
        stored.peers[peer.name] = peer
    return peer


def allow_statistics(peer: Peer, allowed: bool) -> None:
    with PAIRINGS.editing() as stored:
        if peer.name in stored.peers:
            stored.peers[peer.name] = dataclasses.replace(stored.peers[peer.name], statistics=allowed)


def suspend_peers(peers: Iterable[Peer]) -> None:
    """Ends their streams at once, and keeps the keys that it takes to ask them to erase."""
    if names := {peer.name for peer in peers}:
        with PAIRINGS.editing() as stored:
            for name in names & stored.peers.keys():
                stored.peers[name] = dataclasses.replace(stored.peers[name], revoked=True)


def drop_peer(peer: Peer) -> None:
    """With all that this device holds of it. The pairing goes last, so that a crash leaves nothing without an owner."""
    suspend_peers([peer])
    with HELD.editing() as held:
        held.voiceprints.pop(peer.id, None)
        held.statistics.pop(peer.id, None)
    with ATTEMPTS.editing() as attempts:
        attempts.failures.pop(peer.id, None)
    with ENROLLMENTS.editing() as enrollments:
        enrollments.keys = {name: each for name, each in enrollments.keys.items() if each.peer != peer.id}
    with PAIRINGS.editing() as stored:
        stored.peers.pop(peer.name, None)


def ask_to_erase(peer: Peer) -> str | None:
    """Why the peer did not confirm, or None if it did."""
    if not peer.address:
        return "it only sends to this device, which can't call it"
    try:
        with peer.session() as channel:
            channel.send(request="erase")
            channel.receive().take("erased", bool)
    except OSError as error:
        return str(error)
    return None


def receiver_identity() -> Identity:
    if identity := PAIRINGS.read().identity:
        return identity
    with PAIRINGS.editing() as stored:
        stored.identity = identity = stored.identity or Identity.new()
    return identity


class PeerWatch:
    """The pairings, read again only when they have changed, for loops that must notice a revocation."""

    def __init__(self) -> None:
        self._seen: tuple[object, dict[str, Peer]] = (None, {})

    def by_certificate(self) -> dict[str, Peer]:
        stamp = PAIRINGS.stamp()
        if stamp != self._seen[0]:
            self._seen = stamp, {peer.certificate: peer for peer in load_peers().values()}
        return self._seen[1]

    def check(self, peer: Peer) -> None:
        gone = dataclasses.replace(peer, revoked=True)
        self.by_certificate().get(peer.certificate, gone).check_current()
