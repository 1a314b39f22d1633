"""The command line."""

import os
import sys
import traceback

import click

from voiceveil.app import log
from voiceveil.app.commands import audit, data, devices, file, link, live, models, room, voiceprint
from voiceveil.errors import UserError, explain, is_bug

_COMMANDS = (
    *(live.run, live.status, live.level, live.voice, live.keep, live.toggle, live.stop),
    *(devices.reroute, devices.allow, devices.release, devices.devices, devices.doctor, devices.autostart),
    *(
        file.file,
        audit.audit,
        models.download,
        room.room,
        room.masker,
        link.link,
        voiceprint.voiceprint,
        voiceprint.only_me,
        data.data,
    ),
)


@click.group(commands=_COMMANDS, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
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
        raise UserError(f"There is no display for the tray app. Start it on a desktop, {instead}")
    try:
        from voiceveil.app.tray.application import run_application
    except ImportError as error:
        raise UserError(
            f'The tray app needs PyQt6 ({error}). Run `pip install ".[tray]"` in the clone, {instead}'
        ) from error
    log.keep_in_file()
    run_application()


def _offer_verbose(command: click.Command) -> None:
    """On every command, so that it works wherever it is typed."""
    command.params.append(
        click.Option(
            ["--verbose"],
            is_flag=True,
            expose_value=False,
            callback=lambda _context, _option, given: log.be_verbose() if given else None,
            help="Log each step to stderr. The log holds no audio, text or names.",
        )
    )
    for subcommand in getattr(command, "commands", {}).values():
        _offer_verbose(subcommand)


_offer_verbose(commands)


def main() -> None:
    # A second thread gains nothing on products this small, and would spin on a second core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    try:
        commands(prog_name="voiceveil")
    except Exception as error:
        if is_bug(error):
            traceback.print_exc()
        sys.exit(f"voiceveil: {explain(error)}")
