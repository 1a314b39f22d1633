"""Running and controlling the live filter."""

import contextlib
import json
import os

import click

from voiceveil.app import log
from voiceveil.app.audio import guard_control
from voiceveil.app.audio.audience import StatusCompleter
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
    refuse_pcm_on_terminal,
)
from voiceveil.app.control import client, requests
from voiceveil.app.control.status import State, Status
from voiceveil.app.control.supervision import RESTARTED
from voiceveil.errors import UserError
from voiceveil.keeps import KEEPS, check_keeps
from voiceveil.levels import Level
from voiceveil.words.catalog import needed_files


@click.command()
@click.option("--level", type=LEVEL, help=f"{LEVEL_HELP}  [default: the stored level]")
@click.option("--voice", type=VOICE, metavar=VOICE_FORMS, help=f"{VOICE_HELP}  [default: the stored voice]")
@click.option("--keep", multiple=True, metavar=KEEP_FORMS, help=f"{KEEP_HELP}  [default: the stored choice]")
@click.option("--input", "source", metavar="NAME|-", help="A microphone, or - for raw 16-bit mono PCM on stdin.")
@click.option(
    "--channel", metavar="NUMBER|NAME", help="The microphone's channel, such as 3 or AUX2.  [default: the voice's]"
)
@click.option(
    "--output", metavar="NAME|-", help="An output device, or - for stdout.  [default: the virtual microphone]"
)
@click.option("--rate", type=click.IntRange(8_000, 192_000), metavar="HZ", help="[default: 16000 with -, or 48000]")
@click.option("--redact", is_flag=True, help="At words, replace names, places, long numbers and addresses.")
@click.option("--link", metavar="PEER", help="Stream to this paired device, and not to an output.")
@click.option("--resume", is_flag=True, hidden=True, envvar=RESTARTED)
@agreed
def run(
    level: Level | None,
    voice: str | None,
    keep: tuple[str, ...],
    source: str | None,
    channel: str | None,
    output: str | None,
    rate: int | None,
    redact: bool,
    link: str | None,
    resume: bool,
    yes: bool,
) -> None:
    """Filter the microphone live, into the virtual microphone `voiceveil`."""
    log.keep_in_file()
    with contextlib.nullcontext() if output or link else guard_control.guarded(quietly=resume):
        from voiceveil.app.service.options import Overrides, RunOptions, parse_destination, parse_source
        from voiceveil.app.service.service import run_service
        from voiceveil.app.store.settings import load_settings

        overrides = Overrides(level, voice, check_keeps(",".join(keep)) if keep else None, redact)
        options = RunOptions(parse_source(source), parse_destination(output, link), overrides, rate, resume, channel)
        refuse_pcm_on_terminal(output)
        if channel and options.piped_input:
            raise UserError("--input - is mono, so it has no channel to pick. Leave --channel out.")
        if redact and not resume and (level or load_settings().level) is not Level.WORDS:
            raise UserError("Live, only the level words can redact. Add --level words.")
        if level is Level.WORDS and not resume:
            # Over a link, the receiver reads the text aloud.
            voices = [] if link else [voice or load_settings().voice]
            obtain(needed_files(chosen(redact=redact or None), *voices), yes)
        run_service(options)
    # The audio thread may be inside a model or a blocked read, where the interpreter's own clean-up can crash.
    os._exit(0)


@click.command()
@as_json
@click.option("--follow", is_flag=True, help="Print again at each change, until the filter stops.")
def status(as_json: bool, follow: bool) -> None:
    """Say whether you are protected."""
    with contextlib.closing(StatusCompleter()) as completer:
        for report in map(completer.complete, client.follow() if follow else [client.current_status()]):
            click.echo(json.dumps(report.to_json()) if as_json else _describe(report))


def _describe(report: Status) -> str:
    lines = [report.sentence()]
    if report.load is not None:
        lines.append(
            f"level {report.level}, voice {report.voice}, input {report.input or 'none'}, "
            f"delay {report.latency_ms:.0f} ms, load {report.load:.0%}, dropouts {report.dropouts}"
        )
    for title, apps in (
        ("On the filter", report.listeners),
        ("Muted, since it would not leave the real microphone", report.silenced_listeners),
        ("Allowed to hear your real voice", report.allowed_apps),
    ):
        if apps:
            lines.append(f"{title}: {', '.join(apps)}")
    return "\n".join(lines)


@click.command(epilog=LEVEL_HELP)
@click.argument("name", type=LEVEL)
@agreed
def level(name: Level, yes: bool) -> None:
    """Change the running filter's level, and store it."""
    status = client.ask(requests.SetLevel(name))
    # The level changes first: until its models are there, others hear silence.
    if name is Level.WORDS:
        obtain(needed_files(chosen(redact=status.redact), str(status.voice)), yes)
    click.echo(status.sentence())


@click.command(epilog=VOICE_HELP)
@click.argument("name", type=VOICE, metavar=VOICE_FORMS)
def voice(name: str) -> None:
    """Change the running filter's voice, and store it."""
    status = client.ask(requests.SetVoice(name))
    click.echo(f"The voice is {status.voice}." + (f" {status.sentence()}" if status.state is State.FAILED else ""))


@click.command(epilog=KEEP_HELP)
@click.argument("names", nargs=-1, required=True, metavar=f"{KEEP_FORMS}...")
def keep(names: tuple[str, ...]) -> None:
    """Choose what the running filter keeps of your voice at veil, and store it."""
    status = client.ask(requests.SetKeeps(check_keeps(",".join(names))))
    click.echo("\n".join([status.sentence(), *(f"Keeping {name}: {KEEPS[name].cost}" for name in status.keep)]))


@click.command()
def toggle() -> None:
    """Mute or unmute. Bind this to a key."""
    click.echo(client.ask(requests.Toggle()).sentence())


@click.command()
def stop() -> None:
    """Stop the filter. Apps then hear silence."""
    if not (stopped := guard_control.stop_filter()):
        raise client.NotRunningError
    click.echo(stopped.sentence())
