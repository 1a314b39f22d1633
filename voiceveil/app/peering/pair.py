"""Making and ending a pairing, on both sides."""

import contextlib
import socket
import time

from voiceveil.app.peering import code
from voiceveil.app.store.ledger import note_sending
from voiceveil.app.store.peers import (
    LONGEST_DAYS,
    LONGEST_NAME,
    Peer,
    add_peer,
    ask_to_erase,
    drop_peer,
    load_peers,
    suspend_peers,
)
from voiceveil.errors import UserError
from voiceveil.levels import Level
from voiceveil.link import wire
from voiceveil.link.identity import Identity
from voiceveil.link.pairing import prove_as_receiver, prove_as_sender

_DAY_S = 86_400


def _check_room(channel: wire.Channel, is_sender: bool) -> None:
    from voiceveil.app.peering.room_devices import LocalDevices
    from voiceveil.link.same_room import prove_same_room

    try:
        prove_same_room(channel, LocalDevices(), is_sender)
    except OSError as error:
        raise wire.LinkError(f"The same-room check failed. {error}") from error


def pair_with(address: str, typed: str, name: str | None, weakest: str, days: float, same_room: bool) -> Peer:
    name = wire.split_address(address)[0][:LONGEST_NAME] if name is None else name
    if not name or name != wire.printable(name, LONGEST_NAME):
        raise UserError(f"The name is {name!r}. Give 1 to {LONGEST_NAME} printable characters.")
    if name in load_peers():
        raise UserError(f"A device is paired as {name} already. Choose another --name, or revoke that one first.")
    secret, own = code.as_typed(typed), Identity.new()
    with wire.explained(address):
        channel, theirs = wire.dial(address, wire.PAIRING, own.context(False, None))
        with contextlib.closing(channel):
            prove_as_sender(channel, secret, own.certificate, theirs)
            seconds = max(1, round(days * _DAY_S))
            note_sending(name, "this device's host name, to pair" + " with a fingerprint of its sound" * same_room)
            channel.send(name=socket.gethostname(), weakest=weakest, seconds=seconds, same_room=same_room)
            asked = channel.receive().take("same_room", bool)
            if asked and not same_room:
                raise wire.RefusedError("The receiver asks for the same-room check. Add --same-room.")
            if same_room:
                _check_room(channel, is_sender=True)
            channel.send(agreed=True)
            channel.receive().take("paired", bool)
    expires = round(time.time()) + seconds
    return add_peer(Peer(name, wire.encoded(theirs), Level(weakest), expires, address, own))


def accept_pairing(channel: wire.Channel, own: Identity, same_room: bool) -> Peer:
    certificate = prove_as_receiver(channel, code.spend_try, own.certificate)
    terms = channel.receive()
    weakest, seconds = terms.take("weakest", str), terms.take("seconds", int)
    if weakest not in list(Level) or not 0 < seconds <= LONGEST_DAYS * _DAY_S:
        raise wire.LinkError("The pairing's level or length is not valid.")
    channel.send(same_room=same_room)
    if same_room or terms.take("same_room", bool):
        _check_room(channel, is_sender=False)
    channel.receive().take("agreed", bool)
    code.end_code()
    name = wire.printable(terms.take("name", str), LONGEST_NAME) or "device"
    peer = add_peer(Peer(name, wire.encoded(certificate), Level(weakest), round(time.time()) + seconds))
    channel.send(paired=True)
    return peer


def revoke(peer: Peer) -> str:
    """It ends here first, so that a slow peer can't delay that. The keys stay until the peer has been asked."""
    suspend_peers([peer])
    problem = ask_to_erase(peer)
    drop_peer(peer)
    if not peer.address:
        return f"{peer.name} is revoked, and all that was held of it is erased."
    if problem:
        return f"{peer.name} is revoked, and gets nothing more. It did not confirm that it erased your data: {problem}"
    return f"{peer.name} is revoked, and confirms that it erased your data."
