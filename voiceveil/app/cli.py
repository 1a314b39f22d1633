"""The command line. Each command imports what it needs, so that a hotkey's `toggle` is quick."""

import dataclasses
import json
import os
import sys
import time
from pathlib import Path

import click

from voiceveil.app import client
from voiceveil.app.status import STOPPED_ADVICE, Status
from voiceveil.levels import DEFAULT_LEVEL, LEVELS
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.systems import sound_server, sound_system
from voiceveil.voices import DEFAULT_VOICE, VOICES

_LEVEL = click.Choice(list(LEVELS), case_sensitive=False)
_LEVEL_HELP = "What others hear. " + " ".join(f"{name}: {level.heard}." for name, level in LEVELS.items())
_VOICE = click.Choice(list(VOICES), case_sensitive=False)
_VOICE_HELP = "The voice of veil. The default, neutral, is the largest crowd to hide in."
_PATH = click.Path(path_type=Path)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="voiceveil")
@click.pass_context
def commands(context: click.Context) -> None:
    """Let the words through, and hold the voice back.

    With no command, it starts the filter if need be and shows the tray icon.
    """
    if context.invoked_subcommand:
        return
    instead = "or run the filter without a window: `voiceveil run`. See `voiceveil --help`."
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ValueError(f"There is no display for the tray app. Start it on a desktop, {instead}")
    try:
        from voiceveil.app.tray.application import run_application
    except ImportError as error:
        raise ValueError(
            f'The tray app needs PyQt6 ({error}). Run `pip install ".[tray]"` in the clone, {instead}'
        ) from error
    run_application()


@commands.command()
@click.option("--level", type=_LEVEL, help=f"{_LEVEL_HELP}  [default: the stored level]")
@click.option("--voice", type=_VOICE, help=f"{_VOICE_HELP}  [default: the stored voice]")
@click.option("--input", "source", metavar="NAME|-", help="A microphone, or - for raw 16-bit mono PCM on stdin.")
@click.option(
    "--output", metavar="NAME|-", help="An output device, or - for stdout.  [default: the virtual microphone]"
)
@click.option("--rate", type=click.IntRange(8_000, 192_000), metavar="HZ", help="[default: 16000 with -, or 48000]")
def run(level: str | None, voice: str | None, source: str | None, output: str | None, rate: int | None) -> None:
    """Filter the microphone live, into the virtual microphone `voiceveil`."""
    from voiceveil.app.service.service import Options, run_service

    if output == "-" and sys.stdout.isatty():
        raise ValueError("--output - writes raw PCM, and stdout is a terminal. Pipe it into a program or a file.")
    run_service(Options(level, voice, source, output, rate))
    # The audio thread may be inside a model or a blocked read, where the interpreter's own clean-up can crash.
    os._exit(0)


@commands.command()
@click.argument("source", metavar="IN", type=click.Path(exists=True, path_type=Path))
@click.argument("target", metavar="OUT", type=_PATH)
@click.option("--level", type=_LEVEL, default=DEFAULT_LEVEL, show_default=True, help=_LEVEL_HELP)
@click.option("--voice", type=_VOICE, default=DEFAULT_VOICE, help=_VOICE_HELP)
@click.option("--jobs", type=click.IntRange(1, 256), default=1, show_default=True, help="Recordings to do at once.")
@click.option("--overwrite", is_flag=True, help="Replace results that exist already.")
@click.option("--rename", is_flag=True, help="Give a folder's results neutral names.")
@click.option("--key", type=_PATH, help="Where --rename keeps the old names.  [default: OUT-key.csv, beside OUT]")
def file(
    source: Path, target: Path, level: str, voice: str, jobs: int, overwrite: bool, rename: bool, key: Path | None
) -> None:
    """Anonymize a recording, or a folder of them."""
    import signal

    from voiceveil.app.files import plan
    from voiceveil.app.files.batch import run_batch
    from voiceveil.app.files.job import Treatment

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files are removed
    if (rename and not source.is_dir()) or (key and not rename):
        raise ValueError("--rename is for a folder, and --key goes with --rename. For one file, name OUT as you like.")
    work, skipped = plan.plan_folder(source, target) if source.is_dir() else ([plan.plan_file(source, target)], [])
    for path in skipped:
        click.echo(f"Skipped {path}: {'a link to a folder' if path.is_dir() else 'not a recording'}.", err=True)
    if rename:
        key = key or target.resolve().with_name(f"{target.resolve().name}-key.csv")
        work = plan.rename(work, source, target, key)
        click.echo(f"The key to the new names is {key}. Keep it private.", err=True)
    if level == "mask":
        click.echo("The level mask keeps the speaker's own voice. It is not anonymous.", err=True)
    failures = run_batch(work, Treatment(level, voice, overwrite), jobs)
    if source.is_dir():
        click.echo(f"Wrote {len(work) - failures} of {len(work)} recordings to {target}.", err=True)
    sys.exit(1 if failures else 0)


@commands.command()
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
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


@commands.command(epilog=_LEVEL_HELP)
@click.argument("name", type=_LEVEL)
def level(name: str) -> None:
    """Change the running filter's level, and store it."""
    click.echo(client.ask("level", name).sentence())


@commands.command(epilog=_VOICE_HELP)
@click.argument("name", type=_VOICE)
def voice(name: str) -> None:
    """Change the running filter's voice, and store it."""
    click.echo(f"The voice is {client.ask('voice', name).voice}.")


@commands.command()
def toggle() -> None:
    """Mute or unmute. Bind this to a key."""
    click.echo(client.ask("toggle").sentence())


@commands.command()
def stop() -> None:
    """Stop the filter. Apps then hear silence."""
    click.echo(client.stop_service().sentence())


@commands.command()
def reroute() -> None:
    """Move the apps that record the real microphone to the filter."""
    server, microphone = sound_server(), client.current_status().input
    if not server:
        raise DeviceError("Only PipeWire and PulseAudio can move apps. Choose the loopback device in each app.")
    moved = server.raw_listeners(microphone)
    server.move_raw_listeners(microphone)
    deadline = time.monotonic() + 2
    while (left := server.raw_listeners(microphone)) and time.monotonic() < deadline:
        time.sleep(0.05)
    if left:
        raise DeviceError(f"Could not move {', '.join(left)}. Choose the microphone `voiceveil` there, or close it.")
    click.echo(f"Moved {', '.join(moved)} to the filter." if moved else "No app records the real microphone.")


@commands.command()
@click.option("--force", is_flag=True, help="Go on even though apps are recording.")
def release(force: bool) -> None:
    """Stop the filter, and give apps the real microphone back."""
    from voiceveil.app.settings import load_settings

    server, settings = sound_server(), load_settings()
    if server and (listeners := server.veiled_listeners()) and not force:
        warning = f"Recording now: {', '.join(listeners)}. After a release, that hears your real voice."
        if not sys.stdin.isatty():
            raise ValueError(f"{warning} Close it first, or add --force.")
        click.confirm(f"{warning} Release anyway?", abort=True)
    if client.current_status().state != "stopped":
        client.stop_service()
    released = server and server.release(settings.last_input)
    click.echo("Released: apps hear the real microphone again." if released else "There is no virtual microphone.")


@commands.command()
def devices() -> None:
    """List the names that --input and --output take."""
    system = sound_system()
    for title, found in (("Microphones", system.microphones()), ("Outputs", system.outputs())):
        click.echo(f"{title}:" + ("" if found else " none"))
        for device in found:
            click.echo(f"  {device.name}" + (f"  ({device.description})" if device.description != device.name else ""))


@commands.command()
def doctor() -> None:
    """Check this machine, and say how to mend what fails."""
    from voiceveil.app.doctor import examine

    healthy = True
    for finding in examine():
        click.echo(f"{'ok  ' if finding.passed else 'FAIL'}  {finding.topic}: {finding.text}")
        healthy &= finding.passed
    sys.exit(0 if healthy else 1)


@commands.command()
@click.argument("choice", type=click.Choice(["on", "off"]))
def autostart(choice: str) -> None:
    """Start the filter at each login."""
    from voiceveil.platform.autostart import set_autostart

    path = set_autostart(choice == "on", [*client.COMMAND, "run"])
    click.echo(f"From the next login, the filter starts by itself ({path})." if choice == "on" else "Autostart is off.")


def main() -> None:
    # A second thread gains nothing on products this small, and would spin on a second core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        commands(prog_name="voiceveil")
    except (OSError, ValueError) as error:
        sys.exit(f"voiceveil: {error}")
