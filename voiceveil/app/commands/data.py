"""The user's own data, and private statistics."""

import dataclasses
import json
import sys
from pathlib import Path

import click

from voiceveil.app.commands.options import PATH, as_json
from voiceveil.app.control import client
from voiceveil.app.data.questions import QUESTIONS
from voiceveil.errors import UserError

_yes = click.option("--yes", is_flag=True, help="Don't ask first.")


def _confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise UserError(f"{question} To agree, add --yes.")
    if not yes:
        click.confirm(question, abort=True, err=True)


@click.group()
def data() -> None:
    """See, take along or erase what is stored, and share statistics."""


@data.command()
@as_json
def show(as_json: bool) -> None:
    """Show what is stored, each consent, and what went to whom."""
    from voiceveil.app.data import inventory

    click.echo(inventory.take_inventory().as_json() if as_json else inventory.describe())


@data.command()
@click.argument("file", type=PATH, required=False)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def export(file: Path | None, overwrite: bool) -> None:
    """Write all but the keys as plain JSON, to a file or to stdout."""
    from voiceveil.app.data import inventory

    if file:
        found = inventory.export(file, overwrite)
        click.echo(f"Wrote {file}. It is not encrypted.", err=True)
    else:
        found = inventory.take_inventory()
        click.echo(found.as_json(indent=1))
    found.check_whole()
    for problem in found.unreadable:
        click.echo(f"Left out: {problem}", err=True)


@data.command()
@_yes
@click.option("--force", is_flag=True, help="Erase the files even if the system's key store is out of reach.")
def erase(yes: bool, force: bool) -> None:
    """Ask each paired device to erase your data, then erase it and the pairings here."""
    from voiceveil.app.data import erasure

    _confirm(erasure.QUESTION, yes)
    try:
        answers = erasure.ask_peers(force)
        for line in answers.lines:
            click.echo(line)
        if answers.worth_asking_again:
            _confirm(erasure.UNREACHED_QUESTION, yes)
        click.echo(erasure.erase_here(force))
    except (KeyboardInterrupt, click.Abort) as error:
        raise UserError("The erasing is not finished. Run `voiceveil data erase` again.") from error


@data.command(epilog=" ".join(f"{name}: {question}" for name, question in QUESTIONS.items()))
@click.argument("name", metavar="PEER")
@click.option("--on/--off", "switch", default=None, help="Turn statistics on or off for this peer. Sends nothing.")
@click.option(
    "--question", "questions", type=click.Choice(list(QUESTIONS)), multiple=True, help="In place of the room model."
)
@_yes
def share(name: str, switch: bool | None, questions: tuple[str, ...], yes: bool) -> None:
    """Show noisy statistics, then send them to a paired device."""
    from voiceveil.app.data import budget, sharing
    from voiceveil.app.store.peers import allow_statistics, find_peer

    peer = find_peer(name, to_send=switch is not False)
    if switch is not None:
        allow_statistics(peer, switch)
        click.echo(f"Statistics are {'on' if switch else 'off'} for {name}. Nothing is sent until you share it.")
        return
    values = sharing.prepare(peer, list(dict.fromkeys(questions)) or [sharing.MODEL])
    left = budget.left_for(peer.id)
    click.echo(f"Exactly this would go to {name}, with its noise already added:\n{json.dumps(values)}")
    click.echo(f"It costs epsilon {sharing.cost(list(values)):.2f} of the {left:.2f} that is left.")
    _confirm("Send it?", yes)
    sharing.send(peer, values)
    click.echo(f"Sent. {name} offers its pooled room model: `voiceveil data adopt {name}` takes it.")


@data.command()
@click.argument("name", metavar="PEER")
def adopt(name: str) -> None:
    """Start the room estimate from a peer's pooled model."""
    from voiceveil.app.data.sharing import adopt_pooled_model
    from voiceveil.app.store.peers import find_peer

    devices = adopt_pooled_model(find_peer(name, to_send=True))
    client.reload_if_running()
    click.echo(f"Adopted. Devices in the pool: {devices}.")


@data.command()
@as_json
def pool(as_json: bool) -> None:
    """On a receiver, show what the shared statistics add up to."""
    from voiceveil.app.data.pool import summary

    found = summary()
    if as_json:
        click.echo(json.dumps({item: dataclasses.asdict(each) for item, each in found.items()}))
    else:
        click.echo("\n".join(each.describe(item) for item, each in found.items()) or "No device has shared statistics.")
