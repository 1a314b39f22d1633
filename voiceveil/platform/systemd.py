"""The user service's unit, and the messages that tell systemd it is ready and alive."""

import contextlib
import os
import socket

UNIT_NAME = "voiceveil.service"
_UNIT = """\
[Unit]
Description=voiceveil voice privacy filter
After=pipewire-pulse.service pulseaudio.service
StartLimitIntervalSec=0

[Service]
Type=notify
ExecStart={command}
WatchdogSec=15
TimeoutStartSec=300
Restart=on-failure
RestartSec=2
# The guard of the virtual microphone must outlive the filter.
KillMode=process
# A core dump would hold raw audio.
LimitCORE=0
UMask=0077
NoNewPrivileges=yes
RestrictAddressFamilies=AF_UNIX{network}
RestrictNamespaces=yes
RestrictSUIDSGID=yes
LockPersonality=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=default.target
"""
_ESCAPES = str.maketrans(
    {chr(code): f"\\x{code:02x}" for code in (*range(32), 127)} | {"\\": "\\\\", '"': '\\"', "%": "%%"}
)


def unit(command: list[str], networked: bool) -> str:
    # systemd fills in $VARIABLES in the arguments, but not in the program's path.
    words = [command[0], *(argument.replace("$", "$$") for argument in command[1:])]
    return _UNIT.format(
        network=" AF_INET AF_INET6 AF_NETLINK" if networked else "",
        command=" ".join(f'"{word.translate(_ESCAPES)}"' for word in words),
    )


def notify(message: str) -> None:
    """Does nothing unless systemd started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, contextlib.suppress(OSError):
            channel.setblocking(False)
            channel.sendto(message.encode(), "\0" + address[1:] if address.startswith("@") else address)
