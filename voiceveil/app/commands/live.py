"""Running and controlling the live filter."""

import dataclasses
import json
import os
import sys

import click

from voiceveil.app.commands.models import agreed, chosen, obtain
from voiceveil.app.commands.options import (
    KEEP_FORMS,
    KEEP_HELP,
    LEVEL,
    LEVEL_HELP,
    VOICE,
    VOICE_FORMS,
    VOICE_HELP,
    as_json,
)
from voiceveil.app.control import client
from voiceveil.app.control.status import STOPPED_ADVICE, Status
from voiceveil.errors import UserError
from voiceveil.keeps import KEEPS, check_keeps
from voiceveil.platform.systems import sound_server
from voiceveil.words.catalog import needed_files


@click.command()
@click.option("--level", type=LEVEL, help=f"{LEVEL_HELP}  [default: the stored level]")
@click.option("--voice", type=VOICE, metavar=VOICE_FORMS, help=f"{VOICE_HELP}  [default: the stored voice]")
@click.option("--keep", multiple=True, metavar=KEEP_FORMS, help=f"{KEEP_HELP}  [default: the stored choice]")
@click.option("--input", "source", metavar="NAME|-", help="A microphone, or - for raw 16-bit mono PCM on stdin.")
@click.option(
    "--output", metavar="NAME|-", help="An output device, or - for stdout.  [default: the virtual microphone]"
)
@click.option("--rate", type=click.IntRange(8_000, 192_000), metavar="HZ", help="[default: 16000 with -, or 48000]")
@click.option("--redact", is_flag=True, help="At words, replace names, places, long numbers and addresses.")
@click.option("--link", metavar="PEER", help="Stream to this paired device, and not to an output.")
@agreed
def run(
    level: str | None,
    voice: str | None,
    keep: tuple[str, ...],
    source: str | None,
    output: str | None,
    rate: int | None,
    redact: bool,
    link: str | None,
    yes: bool,
) -> None:
    """Filter the microphone live, into the virtual microphone `voiceveil`."""
    from voiceveil.app.service.service import Options, run_service
    from voiceveil.app.store.settings import load_settings

    if link and output:
        raise UserError("--link takes the place of --output. Give one of them.")
    if output == "-" and sys.stdout.isatty():
        raise UserError("--output - writes raw PCM, and stdout is a terminal. Pipe it into a program or a file.")
    if redact and (level or load_settings().level) != "words":
        raise UserError("Live, only the level words can redact. Add --level words.")
    if level == "words":
        obtain(needed_files(chosen(redact=redact or None), *[voice or load_settings().voice] * (not link)), yes)
    keeps = check_keeps(",".join(keep)) if keep else None
    run_service(Options(level, voice, source, "-" if link else output, rate, redact, link, keeps))
    # The audio thread may be inside a model or a blocked read, where the interpreter's own clean-up can crash.
    os._exit(0)


@click.command()
@as_json
@click.option("--follow", is_flag=True, help="Print again at each change, until the filter stops.")
def status(as_json: bool, follow: bool) -> None:
    """Say whether you are protected."""
    for report in client.follow() if follow else [client.current_status()]:
        shown = _with_devices(report) if report.state == "stopped" else report
        click.echo(json.dumps(dataclasses.asdict(shown)) if as_json else _describe(shown))


def _with_devices(stopped: Status) -> Status:
    server = sound_server()
    if server and server.has_virtual_microphone():
        return dataclasses.replace(stopped, raw_listeners=server.raw_listeners(), problem=STOPPED_ADVICE)
    advice = "Apps that use the real microphone hear your real voice. Start the filter with `voiceveil run`."
    return dataclasses.replace(stopped, raw_listeners=server.raw_listeners() if server else (), problem=advice)


def _describe(report: Status) -> str:
    lines = [report.sentence()]
    if report.load is not None:
        lines.append(
            f"level {report.level}, voice {report.voice}, input {report.input or 'none'}, "
            f"delay {report.latency_ms:.0f} ms, load {report.load:.0%}, dropouts {report.dropouts}"
        )
    elif report.raw_listeners:
        lines.append(f"Recording the real microphone now: {', '.join(report.raw_listeners)}")
    return "\n".join(lines)


@click.command(epilog=LEVEL_HELP)
@click.argument("name", type=LEVEL)
@agreed
def level(name: str, yes: bool) -> None:
    """Change the running filter's level, and store it."""
    status = client.ask("level", name)
    # The level changes first: until its models are there, others hear silence.
    if name == "words":
        obtain(needed_files(chosen(), str(status.voice)), yes)
    click.echo(status.sentence())


@click.command(epilog=VOICE_HELP)
@click.argument("name", type=VOICE, metavar=VOICE_FORMS)
def voice(name: str) -> None:
    """Change the running filter's voice, and store it."""
    click.echo(f"The voice is {client.ask('voice', name).voice}.")


@click.command(epilog=KEEP_HELP)
@click.argument("names", nargs=-1, required=True, metavar=f"{KEEP_FORMS}...")
def keep(names: tuple[str, ...]) -> None:
    """Choose what the running filter keeps of your voice at veil, and store it."""
    status = client.ask("keep", ",".join(names))
    click.echo("\n".join([status.sentence(), *(f"Keeping {name}: {KEEPS[name].cost}" for name in status.keep)]))


@click.command()
def toggle() -> None:
    """Mute or unmute. Bind this to a key."""
    click.echo(client.ask("toggle").sentence())


@click.command()
def stop() -> None:
    """Stop the filter. Apps then hear silence."""
    click.echo(client.stop_service().sentence())
