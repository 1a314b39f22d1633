"""Setting up this machine's sound."""

import sys

import click

from voiceveil.app.audio import audience, guard_control
from voiceveil.app.control import client
from voiceveil.app.store.allowed_apps import allowed_apps, set_allowed
from voiceveil.errors import UserError
from voiceveil.platform.sound_graph import printable
from voiceveil.platform.systems import sound_system


@click.command()
def reroute() -> None:
    """Move the apps that record the real microphone to the filter."""
    moved = audience.reroute()
    click.echo(f"Moved {', '.join(moved)} to the filter." if moved else "No app records the real microphone.")


@click.command()
@click.argument("app", required=False)
@click.option("--remove", is_flag=True, help="Keep your real voice from this app again.")
def allow(app: str | None, remove: bool) -> None:
    """Let an app hear your real voice when it is set to a real microphone, or list the apps that may.

    APP is its name as `voiceveil status` shows it, or `loopback` for the sound server's loopbacks.
    """
    if app is not None or remove:
        if not app or not app.strip():
            raise UserError("The app's name is missing. Give it as `voiceveil status` shows it.")
        if remove and app.strip().casefold() not in map(str.casefold, allowed_apps()):
            raise UserError(f"No allowed app is named {app!r}. `voiceveil allow` lists them.")
        set_allowed(printable(app.strip()), not remove)
    names = ", ".join(allowed_apps())
    click.echo(f"May hear your real voice, if set to a real microphone: {names}" if names else "No app is allowed.")


@click.command()
@click.option("--force", is_flag=True, help="Go on even though apps are recording.")
def release(force: bool) -> None:
    """Stop the filter and its guard, and give apps the real microphone back."""
    found = audience.current_audience()
    if found and (listeners := found.listeners + found.silenced_listeners) and not force:
        warning = f"Recording now: {', '.join(listeners)}. After a release, that hears your real voice."
        if not sys.stdin.isatty():
            raise UserError(f"{warning} Close it first, or add --force.")
        click.confirm(f"{warning} Release anyway?", abort=True)
    click.echo(guard_control.release())


@click.command()
def devices() -> None:
    """List the names that --input and --output take."""
    system = sound_system()
    for title, found in (("Microphones", system.microphones()), ("Outputs", system.outputs())):
        click.echo(f"{title}:" + ("" if found else " none"))
        for device in found:
            click.echo(f"  {device.name}" + (f"  ({device.description})" if device.description != device.name else ""))


@click.command()
@click.option("--report", is_flag=True, help="Print a text for a bug report, with no audio, text or names in it.")
def doctor(report: bool) -> None:
    """Check this machine, and say how to mend what fails."""
    from voiceveil.app.commands.bug_report import report_lines
    from voiceveil.app.doctor import examine

    findings = []
    for finding in examine():
        findings.append(finding)
        if not report:
            click.echo(f"{'ok  ' if finding.passed else 'FAIL'}  {finding.topic}: {finding.text}")
    if report:
        click.echo("\n".join(report_lines(findings)))
    sys.exit(0 if all(finding.passed for finding in findings) else 1)


@click.command()
@click.argument("choice", type=click.Choice(["on", "off"]))
@click.option("--link", metavar="PEER", help="Have it stream to this paired device.")
def autostart(choice: str, link: str | None) -> None:
    """Start the filter at each login."""
    from voiceveil.app.store.peers import find_peer
    from voiceveil.platform.autostart import set_autostart

    to_peer = [f"--link={find_peer(link, to_send=True).name}"] if link and choice == "on" else []
    path = set_autostart(choice == "on", [*client.COMMAND, "run", *to_peer], networked=bool(to_peer))
    click.echo(f"From the next login, the filter starts by itself ({path})." if choice == "on" else "Autostart is off.")
