"""PipeWire's own graph, through its own tools. Its PulseAudio server hides the links that are made by hand."""

import json
import os
import re
import select
import subprocess
from collections import defaultdict
from typing import Any

from voiceveil.platform.ports import DeviceError
from voiceveil.platform.sound_graph import Kind, Link, Node, SoundGraph, is_bluetooth, printable

_ANSWER_TIMEOUT_S = 10
_NO_ANSWER = "The sound server does not answer. Restart PipeWire."
_NO_TOOLS = "PipeWire's tool {} is missing. Install the package pipewire-bin, or pipewire-utils."
_END_OF_DUMP = b"\n]\n"
_SETTING_CHANGE = re.compile(r"(?:update|remove): id:0 key:'([^']*)'(?: value:'(.*)' type:)?")
_KINDS = {
    "Audio/Source": Kind.SOURCE,
    "Audio/Source/Virtual": Kind.SOURCE,
    "Audio/Duplex": Kind.SOURCE,
    "Audio/Sink": Kind.SINK,
    "Stream/Input/Audio": Kind.RECORDER,
    "Stream/Output/Audio": Kind.PLAYER,
}


def run_tool(*command: object) -> None:
    """What it was meant for may be gone already, so callers look at the graph for the result."""
    try:
        subprocess.run(list(map(str, command)), capture_output=True, timeout=_ANSWER_TIMEOUT_S, check=False)
    except FileNotFoundError as error:
        raise DeviceError(_NO_TOOLS.format(command[0])) from error
    except subprocess.TimeoutExpired as error:
        raise DeviceError(_NO_ANSWER) from error


class _Follower:
    """A tool that goes on printing records as things change."""

    def __init__(self, separator: bytes, *command: str) -> None:
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            )
        except FileNotFoundError as error:
            raise DeviceError(_NO_TOOLS.format(command[0])) from error
        self._separator, self._unfinished = separator, b""

    def fileno(self) -> int:
        assert self._process.stdout
        return self._process.stdout.fileno()

    def _receive(self, timeout_s: float) -> bool:
        if not select.select([self], [], [], timeout_s)[0]:
            return False
        if not (received := os.read(self.fileno(), 1 << 20)):
            raise DeviceError("The sound server has ended, or pw-dump can't reach it. Start PipeWire.")
        self._unfinished += received
        return True

    def wait_for(self, text: bytes) -> None:
        while text not in self._unfinished:
            if not self._receive(_ANSWER_TIMEOUT_S):
                raise DeviceError(_NO_ANSWER)

    def new_records(self) -> list[str]:
        while self._receive(0):
            pass
        *records, self._unfinished = self._unfinished.split(self._separator)
        return [(record + self._separator).decode(errors="replace") for record in records]

    def close(self) -> None:
        with self._process:
            self._process.kill()


def _is_set(properties: dict[str, Any], *keys: str) -> bool:
    return any(properties.get(key) in (True, "true") for key in keys)


def _node(info: dict[str, Any]) -> Node | None:
    properties = info.get("props") or {}
    media_class = str(properties.get("media.class", ""))
    # WirePlumber hides the raw nodes of a headset or a split card as internal, and offers others in their place.
    if any(word in media_class for word in ("Video", "Midi", "Internal")):
        return None
    kind = _KINDS.get(media_class, Kind.OTHER)
    name = str(properties.get("node.name", ""))
    if kind not in (Kind.SOURCE, Kind.SINK):
        name = printable(properties.get("application.name") or name)
    volume: dict[str, Any] = next((each for each in (info.get("params") or {}).get("Props", []) if "mute" in each), {})
    priority = properties.get("priority.session")
    return Node(
        kind,
        properties.get("object.serial", -1),
        name,
        str(properties.get("node.description", name)),
        group=properties.get("node.link-group"),
        muted=bool(volume.get("mute")),
        turned_down=not any(volume.get("channelVolumes") or [1]),
        pinned=_is_set(properties, "node.dont-reconnect", "node.dont-move")
        or not _is_set(properties, "node.autoconnect"),
        is_meter=_is_set(properties, "resample.peaks"),
        is_bluetooth=is_bluetooth(name, properties),
        priority=priority if isinstance(priority, int) else 0,
    )


class PipeWireMonitor:
    """Keeps a copy of the graph, and of the session manager's settings."""

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self._objects: dict[int, dict[str, Any]] = {}
        self._dump = _Follower(_END_OF_DUMP, "pw-dump", "--monitor", "--no-colors")
        self._setting_changes: _Follower | None = None
        self._settings_serial = None

    def close(self) -> None:
        self._dump.close()
        if self._setting_changes:
            self._setting_changes.close()

    def wait(self, timeout_s: float) -> None:
        """Returns early if anything changes."""
        select.select([each for each in (self._dump, self._setting_changes) if each], [], [], timeout_s)

    def _catch_up(self) -> None:
        for record in self._dump.new_records():
            for entry in json.loads(record, strict=False):
                if entry.get("info"):
                    self._objects[entry["id"]] = entry
                elif (entry.get("props") or {}).get("metadata.name") == "default":
                    self._follow_settings(entry)
                else:
                    self._objects.pop(entry["id"], None)
        for line in self._setting_changes.new_records() if self._setting_changes else ():
            if change := _SETTING_CHANGE.match(line):
                self.settings[change[1]] = _parsed(change[2])

    def _follow_settings(self, entry: dict[str, Any]) -> None:
        """pw-dump prints them once, and misses some changes. A restarted session manager brings a new set."""
        if entry["props"]["object.serial"] != self._settings_serial:
            self._settings_serial = entry["props"]["object.serial"]
            self.settings = {each["key"]: each["value"] for each in entry.get("metadata", []) if each["subject"] == 0}
            if self._setting_changes:
                self._setting_changes.close()
            self._setting_changes = _Follower(b"\n", "pw-metadata", "--monitor")
            # Until a new follower has got its copy, PipeWire tells no one else of a change. So none is made yet.
            if self.settings:
                self._setting_changes.wait_for(b"update:")

    def _infos(self, interface: str) -> dict[int, dict[str, Any]]:
        wanted = f"PipeWire:Interface:{interface}"
        return {number: entry["info"] for number, entry in self._objects.items() if entry["type"] == wanted}

    def _default(self, key: str) -> str | None:
        value = self.settings.get(key)
        return str(value.get("name")) if isinstance(value, dict) else None

    def graph(self) -> SoundGraph:
        self._catch_up()
        while not self._objects:  # news of a removal can come before the first whole dump
            self._dump.wait_for(_END_OF_DUMP)
            self._catch_up()
        nodes = {number: node for number, info in self._infos("Node").items() if (node := _node(info))}
        channels = defaultdict(list)
        for info in self._infos("Link").values():
            # A link that is still being set up carries nothing. Its stream would be left unlinked if it were moved now.
            is_set_up = info.get("state") in ("paused", "active")
            if is_set_up and info["output-node-id"] in nodes and info["input-node-id"] in nodes:
                ends = nodes[info["output-node-id"]], nodes[info["input-node-id"]]
                channels[ends].append((info["output-port-id"], info["input-port-id"]))
        return SoundGraph(
            list(nodes.values()),
            [Link(start, end, tuple(ports)) for (start, end), ports in channels.items()],
            self._default("default.audio.source"),
            self._default("default.audio.sink"),
            self._default("default.configured.audio.source"),
        )

    def wireplumber_takes_hooks(self) -> bool:
        """From version 0.5, which is also the first to give its version. 0.4 would not start with a hook."""
        clients = (info.get("props") or {} for info in self._infos("Client").values())
        versions = (str(each.get("application.version")) for each in clients if _is_set(each, "wireplumber.daemon"))
        return any(version.startswith("0.5.") for version in versions)


def _parsed(value: str | None) -> object:
    try:
        return json.loads(value or "null")
    except json.JSONDecodeError:
        return value
