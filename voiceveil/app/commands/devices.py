"""Setting up this machine's sound."""

import sys
import time

import click

from voiceveil.app.control import client
from voiceveil.errors import UserError
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.systems import sound_server, sound_system


@click.command()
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


@click.command()
@click.option("--force", is_flag=True, help="Go on even though apps are recording.")
def release(force: bool) -> None:
    """Stop the filter, and give apps the real microphone back."""
    from voiceveil.app.store.settings import load_settings

    server, settings = sound_server(), load_settings()
    if server and (listeners := server.veiled_listeners()) and not force:
        warning = f"Recording now: {', '.join(listeners)}. After a release, that hears your real voice."
        if not sys.stdin.isatty():
            raise UserError(f"{warning} Close it first, or add --force.")
        click.confirm(f"{warning} Release anyway?", abort=True)
    if client.current_status().state != "stopped":
        client.stop_service()
    released = server and server.release(settings.last_input)
    click.echo("Released: apps hear the real microphone again." if released else "There is no virtual microphone.")


@click.command()
def devices() -> None:
    """List the names that --input and --output take."""
    system = sound_system()
    for title, found in (("Microphones", system.microphones()), ("Outputs", system.outputs())):
        click.echo(f"{title}:" + ("" if found else " none"))
        for device in found:
            click.echo(f"  {device.name}" + (f"  ({device.description})" if device.description != device.name else ""))


@click.command()
def doctor() -> None:
    """Check this machine, and say how to mend what fails."""
    from voiceveil.app.doctor import examine

    healthy = True
    for finding in examine():
        click.echo(f"{'ok  ' if finding.passed else 'FAIL'}  {finding.topic}: {finding.text}")
        healthy &= finding.passed
    sys.exit(0 if healthy else 1)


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
