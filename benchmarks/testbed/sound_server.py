"""A private, headless sound server, for the live benchmark and the tests.

What is played into the sink "room" is heard by the default source, "mic".
"""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from voiceveil.app.control.supervision import SupervisedFilter
from voiceveil.app.store.record_file import RecordFile
from voiceveil.platform.processes import Process

RATE_HZ = 16_000
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# "pipewire" is the system's own. `.ci/install-newer-pipewire` installs the third.
NEWER_PIPEWIRE = "pipewire-1.4"
SERVERS = ("pulse", "pipewire", NEWER_PIPEWIRE)
NEWER_PIPEWIRE_FOLDER = _CACHE / "voiceveil-tests" / NEWER_PIPEWIRE
NOT_INSTALLED = "PipeWire 1.4 is not installed. Run .ci/install-newer-pipewire."
_RAW = ["--raw", "--format=float32le", f"--rate={RATE_HZ}", "--channels=1"]
_PINNED_RECORDER = f"""
import os, sys
from voiceveil.platform.pulse_streams import PulseSource
PulseSource._check = lambda self: None  # it takes whichever source it is given
source = PulseSource(sys.argv[1], {RATE_HZ}, sys.argv[2], "1")
while True:
    os.write(1, source.read(1).tobytes())
"""


def wait_until(condition: Callable[[], object], timeout_s: float = 20) -> object:
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {timeout_s} s")
        time.sleep(0.03)
    return result


def _aux_map(channels: int) -> str:
    return ",".join(f"aux{number}" for number in range(channels))


class Recorder:
    """An app that records, as any other would."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process
        self.arrivals: list[tuple[float, int]] = []
        self._data = bytearray()
        threading.Thread(target=self._collect, daemon=True).start()

    def _collect(self) -> None:
        while chunk := os.read(self.process.stdout.fileno(), 65_536):
            self._data += chunk
            self.arrivals.append((time.monotonic(), len(self._data) // 4))

    def samples(self) -> np.ndarray:
        data = bytes(self._data)
        return np.frombuffer(data, "<f4", len(data) // 4)

    def forget(self) -> None:
        del self._data[: len(self._data) // 4 * 4]
        self.arrivals = []


class Desktop:
    """A user's folders and processes, kept apart. `kind` is one of `SERVERS`, or None for no server."""

    def __init__(self, kind: str | None) -> None:
        self.kind = kind
        self._folder = tempfile.TemporaryDirectory(prefix="vv")
        self.folder = Path(self._folder.name)
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PULSE", "PIPEWIRE", "DISPLAY", "WAYLAND", "QT_"))
        }
        self.own_variables = {
            **{f"XDG_{name}_HOME": str(self.folder / name.lower()) for name in ("CONFIG", "STATE", "DATA")},
            "XDG_RUNTIME_DIR": str(self.folder),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/bus",
            "PULSE_SERVER": f"unix:{self.folder}/pulse/native",
            "PULSE_CONFIG_PATH": f"{self.folder}/config/pulse",
        }
        self.env |= self.own_variables
        self.log = self.folder / "log"
        self._processes: list[subprocess.Popen] = []
        self._server: list[subprocess.Popen] = []

    def __enter__(self) -> "Desktop":
        if self.kind:
            self._configure_server()
            self.start("dbus-daemon", "--session", f"--address={self.env['DBUS_SESSION_BUS_ADDRESS']}")
            wait_until((self.folder / "bus").exists)
            self.start_server()
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            process.kill()
            process.wait()
        # The guard and a filter that it has restarted would each start the other again.
        (self.folder / "state/voiceveil/guard.json").unlink(missing_ok=True)
        for find in (self.guard, self.supervised_filter):
            if detached := find():
                detached.kill()
        self._folder.cleanup()

    def start(self, *command: object, **options: object) -> subprocess.Popen:
        with self.log.open("a") as log:
            defaults = {"env": self.env, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._processes.append(subprocess.Popen([str(word) for word in command], **defaults | options))
        return self._processes[-1]

    def run(self, *command: object, **options: object) -> subprocess.CompletedProcess:
        defaults = {"env": self.env, "capture_output": True, "text": True, "timeout": 120}
        stdin = {} if "input" in options else {"stdin": subprocess.DEVNULL}
        return subprocess.run([str(word) for word in command], **defaults | stdin | options)

    def pactl(self, *arguments: object) -> str:
        return self.run("pactl", *arguments, check=True).stdout.strip()

    def _configure_server(self) -> None:
        """Through the user's folder, so that the server also reads what voiceveil puts there."""
        if self.kind == "pulse":
            (self.folder / "config/pulse").mkdir(parents=True)
            (self.folder / "config/pulse/default.pa").write_text("load-module module-native-protocol-unix\n")
        elif self.kind == NEWER_PIPEWIRE:
            assert NEWER_PIPEWIRE_FOLDER.exists(), NOT_INSTALLED
            self.env["PATH"] = f"{NEWER_PIPEWIRE_FOLDER / 'launchers'}:{self.env['PATH']}"
            shutil.copytree(NEWER_PIPEWIRE_FOLDER / "usr/share/pipewire", self.folder / "config/pipewire")

    def start_server(self, choose_defaults: bool = True) -> None:
        if self.kind == "pulse":
            self._server = [self.start("pulseaudio", "--exit-idle-time=-1", "--realtime=no", "--use-pid-file=no")]
        else:
            self._server = [self.start("pipewire")]
            wait_until((self.folder / "pipewire-0").exists)
            self._server += [self.start("wireplumber"), self.start("pipewire-pulse")]
        wait_until(lambda: self.run("pactl", "info").returncode == 0)
        for sink in ("speakers", "room"):
            self.pactl("load-module", "module-null-sink", f"sink_name={sink}", "norewinds=1")
        self.plug_in("mic")
        if not choose_defaults:
            return
        for kind, name in (("sink", "speakers"), ("source", "mic")):
            wait_until(lambda kind=kind, name=name: self.run("pactl", f"set-default-{kind}", name).returncode == 0)
        wait_until(lambda: self.pactl("get-default-source").startswith(("mic", "voiceveil")))

    def stop_server(self) -> None:
        for process in reversed(self._server):
            process.terminate()
            process.wait()

    def restart_server(self) -> None:
        self.stop_server()
        self.start_server(choose_defaults=False)
        wait_until(lambda: self.run("pactl", "get-default-source").stdout.startswith(("mic", "voiceveil")))

    def plug_in(self, name: str, *settings: str, master: str = "room") -> None:
        self.pactl("load-module", "module-remap-source", f"master={master}.monitor", f"source_name={name}", *settings)
        wait_until(lambda: f"\t{name}\t" in self.pactl("list", "short", "sources"))

    def plug_in_interface(self, channels: int) -> None:
        """The source "interface", which hears what is played into the sink "inputs"."""
        shape = [f"channels={channels}", f"channel_map={_aux_map(channels)}"]
        self.pactl("load-module", "module-null-sink", "sink_name=inputs", "norewinds=1", *shape)
        self.plug_in("interface", *shape, f"master_channel_map={_aux_map(channels)}", master="inputs")

    def stream_index(self, kind: str, app: str) -> str | None:
        """`kind` is "sink-inputs" or "source-outputs"."""
        streams = json.loads(self.pactl("--format=json", "list", kind))
        return next((str(each["index"]) for each in streams if each["properties"].get("application.name") == app), None)

    def unload(self, argument: str) -> None:
        """Unloads the module that has this argument."""
        lines = self.pactl("list", "short", "modules").splitlines()
        self.pactl("unload-module", next(line.split()[0] for line in lines if argument in line.split()))

    def unload_feed(self) -> None:
        self.unload("sink_name=voiceveil_feed" if self.kind == "pulse" else "latency_msec=0")

    def voiceveil(self, *arguments: object, **options: object) -> subprocess.CompletedProcess:
        return self.run(sys.executable, "-m", "voiceveil", *arguments, **options)

    def configure(self, **settings: object) -> None:
        (self.folder / "config/voiceveil").mkdir(parents=True, exist_ok=True)
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        (self.folder / "config/voiceveil/settings.toml").write_text("".join(lines))

    def start_receiver(self, *arguments: object, inside: tuple[str, ...] = (), **options: object) -> str:
        """Gives its address."""
        seen = self.log.read_text().count("Pairing code") if self.log.exists() else 0
        command = (*inside, sys.executable, "-m", "voiceveil", "link", "serve", "--listen=127.0.0.1:0", *arguments)
        self.receiver = self.start(*command, **options)
        wait_until(lambda: self.log.read_text().count("Pairing code") > seen or self.receiver.poll() is not None, 60)
        assert self.receiver.poll() is None, self.log.read_text()
        return re.findall(r"Listening on (\S+)\.", self.log.read_text())[-1]

    def pairing_code(self) -> str:
        return json.loads((self.folder / "voiceveil/pairing-code.json").read_text())["code"]

    def status(self) -> dict:
        return json.loads(self.voiceveil("status", "--json", check=True).stdout)

    def ask(self, command: str, value: str | None = None) -> dict:
        """Straight to the socket, which is far quicker than the command line."""
        with socket.socket(socket.AF_UNIX) as channel, contextlib.suppress(OSError, ValueError):
            channel.settimeout(5)
            channel.connect(str(self.folder / "voiceveil/control.sock"))
            channel.sendall(json.dumps({"command": command, "value": value}).encode() + b"\n")
            return json.loads(channel.makefile().readline())
        return {"state": "stopped"}

    def wait_for(self, state: str, timeout_s: float = 60) -> dict:
        try:
            return wait_until(lambda: (status := self.ask("status"))["state"] == state and status, timeout_s)
        except TimeoutError as error:
            raise TimeoutError(f"not {state} but {self.status()}\n{self.log.read_text()}") from error

    def start_filter(self, *arguments: object, state: str = "protecting", **options: object) -> subprocess.Popen:
        process = self.start(sys.executable, "-m", "voiceveil", "run", *arguments, **options)
        self.wait_for(state)
        return process

    def collect_notices(self) -> Path:
        """Gives the file in which the desktop notices of all processes that start from now on are listed."""
        notices, program = self.folder / "notices", self.folder / "notify-send"
        program.write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" >> {notices}')
        program.chmod(0o755)
        notices.touch()
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        return notices

    def start_guard(self, **options: object) -> None:
        """With no filter, as after `voiceveil stop`."""
        start = "from voiceveil.app.audio.guard_control import start_guard; start_guard()"
        self.run(sys.executable, "-c", start, check=True, **options)
        wait_until((self.folder / "config/autostart/voiceveil-guard.desktop").exists)

    def guard(self) -> Process | None:
        note = self.folder / "voiceveil/guard-process.json"
        return RecordFile(note, Process).read()

    def supervised_filter(self) -> Process | None:
        supervised = RecordFile(self.folder / "voiceveil/supervised.json", SupervisedFilter).read()
        return supervised.process if supervised else None

    def kill_filter(self, process: subprocess.Popen) -> None:
        """And keeps the guard from starting it again."""
        (self.folder / "voiceveil/supervised.json").unlink(missing_ok=True)
        process.kill()
        process.wait()

    def record(self, source: str | None = None, name: str = "Calling app", pinned: bool = False) -> Recorder:
        """A `pinned` app tells the server never to move it."""
        device = [f"--device={source}"] if source else []
        command = ["parec", *_RAW, "--latency-msec=10", f"--client-name={name}", *device]
        if pinned:
            command = [sys.executable, "-c", _PINNED_RECORDER, source, name]
        recorder = Recorder(self.start(*command, stdout=subprocess.PIPE))
        wait_until(lambda: len(recorder.samples()))
        return recorder

    def start_playing(self, audio: np.ndarray, sink: str = "room") -> subprocess.Popen:
        """A column for each channel goes to the inputs of an interface."""
        shape = [f"--channels={audio.shape[1]}", f"--channel-map={_aux_map(audio.shape[1])}"] if audio.ndim > 1 else []
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
            file.write(audio.astype("<f4").tobytes())
        return self.start("pacat", *_RAW, *shape, "--latency-msec=100", f"--device={sink}", file.name)

    def play(self, audio: np.ndarray, sink: str = "room") -> None:
        """Returns once its last word has had the time to come through."""
        before, after = (np.zeros((count, *audio.shape[1:])) for count in (RATE_HZ // 5, RATE_HZ // 2))
        self.start_playing(np.concatenate([before, audio, after]), sink).wait()

    @contextlib.contextmanager
    def frozen(self, *processes: subprocess.Popen | Process):
        """With no processes named, everything stands still, as when the computer sleeps."""
        processes = processes or [process for process in self._processes if process.poll() is None]
        for process in processes:
            os.kill(process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            for process in processes:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGCONT)
