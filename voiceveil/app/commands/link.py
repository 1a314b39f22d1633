"""Pairing with other devices, and receiving from them."""

import json
import os

import click

from voiceveil.app import log
from voiceveil.app.commands.options import LEVEL, as_json, refuse_pcm_on_terminal
from voiceveil.errors import UserError
from voiceveil.levels import DEFAULT_LEVEL

_same_room = click.option("--same-room", is_flag=True, help="Pair only if both devices hear a chime that one plays.")


@click.group()
def link() -> None:
    """Pair two devices, so that one can stream to the other with `run --link`."""


@link.command()
@click.option(
    "--listen", default="127.0.0.1", metavar="HOST:PORT", help="0.0.0.0 is every network.  [default: 127.0.0.1:47800]"
)
@click.option(
    "--output",
    metavar="NAME|FILE|-|none",
    help="A device, a new .wav, .flac or .raw file, or stdout.  [default: the virtual microphone]",
)
@click.option(
    "--rate", type=click.IntRange(8_000, 192_000), metavar="HZ", help="[default: 48000 for a device, or 16000]"
)
@_same_room
def serve(listen: str, output: str | None, rate: int | None, same_room: bool) -> None:
    """Receive from paired devices, and show a code for new ones."""
    from voiceveil.app.peering import receiver

    log.keep_in_file()
    refuse_pcm_on_terminal(output)
    receiver.serve(listen, output, rate, same_room)
    os._exit(0)  # a connection's thread may be inside a model, where the interpreter's own clean-up can crash


@link.command()
def code() -> None:
    """Give the running receiver a new pairing code."""
    from voiceveil.app.peering.code import new_code, receiver_runs

    if not receiver_runs():
        raise UserError("No receiver is running. Start one with `voiceveil link serve`.")
    click.echo(f"Pairing code: {new_code()}")


@link.command()
@click.argument("address", metavar="HOST[:PORT]")
@click.option("--code", "typed", prompt="The code that the receiver shows", help="Asked for if it is left out.")
@click.option("--name", metavar="PEER", help="What to call the receiver.  [default: HOST]")
@click.option(
    "--allow",
    type=LEVEL,
    default=DEFAULT_LEVEL.value,
    show_default=True,
    help="The weakest level that it may get.",
)
@click.option(
    "--days",
    type=click.FloatRange(0, 3_650, min_open=True),
    default=365,
    show_default=True,
    help="How long the pairing lasts.",
)
@_same_room
def pair(address: str, typed: str, name: str | None, allow: str, days: float, same_room: bool) -> None:
    """Pair with a receiver."""
    from voiceveil.app.peering.pair import pair_with

    peer = pair_with(address, typed, name, allow, days, same_room)
    click.echo(f"Paired with {peer.name}, which {peer.describe()}.")


@link.command("list")
@as_json
def list_peers(as_json: bool) -> None:
    """Show each pairing, what it allows, and until when."""
    from voiceveil.app.store.peers import load_peers

    peers = load_peers().values()
    if as_json:
        click.echo(json.dumps([peer.consent() for peer in peers]))
    else:
        click.echo("\n".join(f"{peer.name}: {peer.describe()}" for peer in peers) or "No device is paired.")


@link.command()
@click.argument("name", metavar="PEER")
def revoke(name: str) -> None:
    """End a pairing, also in the middle of a stream."""
    from voiceveil.app.peering import pair
    from voiceveil.app.store.peers import find_peer

    click.echo(pair.revoke(find_peer(name)))
