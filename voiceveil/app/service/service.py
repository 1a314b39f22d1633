"""Ties the audio to its control socket, and tells the truth about both."""

import asyncio
import contextlib
import dataclasses
import gc
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import filelock

from voiceveil.app.audio.router import Router
from voiceveil.app.control.client import service_lock
from voiceveil.app.control.server import Control
from voiceveil.app.control.status import STOPPED_ADVICE, Status
from voiceveil.app.peering.outbox import Outbox
from voiceveil.app.peering.sender import Sender
from voiceveil.app.service.engine import Engine
from voiceveil.app.service.health import SILENT_AFTER_S, STUCK_AFTER_S, condition
from voiceveil.app.service.room_watch import RoomWatch
from voiceveil.app.service.streams import Streams
from voiceveil.app.service.switch import Switch
from voiceveil.app.store.peers import find_peer
from voiceveil.app.store.settings import Settings, load_settings, save_settings
from voiceveil.errors import UserError
from voiceveil.keeps import check_keeps
from voiceveil.levels import DEFAULT_LEVEL, Level, check_level
from voiceveil.platform import desktop, systemd
from voiceveil.platform.ports import DeviceError
from voiceveil.platform.systems import sound_system
from voiceveil.treatment import Treatment
from voiceveil.voices import check_voice
from voiceveil.words.choices import WordsChoices

_TICK_S = 0.2
_DEVICE_RATE_HZ, _PIPE_RATE_HZ = 48_000, 16_000


@dataclass(frozen=True)
class Options:
    level: str | None = None
    voice: str | None = None
    input: str | None = None
    output: str | None = None
    rate_hz: int | None = None
    redact: bool = False
    link: str | None = None
    keeps: tuple[str, ...] | None = None


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal is gone
        print(text, file=sys.stderr, flush=True)


def _start_routing(options: Options, settings: Settings) -> Router:
    piped = options.input == "-"
    wanted = None if piped else options.input or settings.input or None
    router = Router(sound_system(), wanted, settings.last_input or None, options.output)
    router.check(repair=False)
    # A stored microphone may just be unplugged for now. One that was typed a moment ago is a mistake.
    if options.input and not piped and not router.routing.microphone:
        raise DeviceError(router.routing.problem)
    # The virtual microphone comes first, so that apps hear silence while the models load.
    router.check()
    return router


class Service:
    def __init__(self, options: Options) -> None:
        self._options, settings = options, load_settings()
        peer = find_peer(options.link, to_send=True) if options.link else None
        chosen = options.level or settings.level
        self._unmuted_level = next(level for level in (chosen, settings.level, DEFAULT_LEVEL) if level != "mute")
        self._saved_input = settings.last_input
        self._router = None if options.input == options.output == "-" else _start_routing(options, settings)
        piped = "-" in (options.input, None if peer else options.output)
        rate_hz = options.rate_hz or (_PIPE_RATE_HZ if piped else _DEVICE_RATE_HZ)
        self._settings = settings
        outbox = Outbox(rate_hz, patient=options.input == "-") if peer else None
        self._sender = Sender(peer, outbox, settings.language) if peer and outbox else None
        keeps = check_keeps(settings.keep) if options.keeps is None else options.keeps
        self._allowed(self._unmuted_level, keeps)
        self._streams = Streams(rate_hz, self._words_choices(), keeps, options.input == "-", outbox)
        level, voice = "mute" if settings.muted else chosen, check_voice(options.voice or settings.voice)
        self._switch = Switch(rate_hz, level, voice, self._streams.open)
        self._switch.gate = self._streams.gate(settings)
        self._engine = Engine(self._router, options.input == "-", rate_hz, self._switch, settings.echo_cancel, outbox)
        self._room = RoomWatch(rate_hz, settings, self._soon(self._raise_level), self._soon(self._warn))
        self._engine.overhear = self._room.hear
        self._control = Control(self._obey)
        self._announced: Status | None = None
        self._stopping = asyncio.Event()
        self._crash: BaseException | None = None

    def _allowed(self, level: str, keeps: tuple[str, ...]) -> str:
        return self._sender.check_level(level, keeps) if self._sender else level

    def _words_choices(self) -> WordsChoices:
        return dataclasses.replace(self._settings.words, redact=self._settings.redact or self._options.redact)

    def status(self) -> Status:
        engine, router, sender = self._engine, self._router, self._sender
        state, problem = condition(
            engine, router, self._options.input == "-", sender.problem(self._switch.level) if sender else None
        )
        listeners = router.routing.raw_listeners if router else ()
        flowing = time.monotonic() - engine.processed_at < SILENT_AFTER_S
        return Status(
            state="exposed" if listeners else state,
            level=engine.switch.level,
            voice=engine.switch.voice,
            input=router.routing.microphone if router and self._options.input != "-" else "-",
            latency_ms=round(1000 * engine.latency_s, 1),
            load=round(engine.load, 3),
            dropouts=engine.dropouts + engine.switch.failures,
            raw_listeners=listeners,
            problem=problem,
            unmuted_level=self._unmuted_level,
            link=self._options.link,
            keep=self._streams.keeps,
            sending=bool(sender and sender.sending),
            input_peak=round(engine.input_peak * flowing, 4),
            output_peak=round(engine.output_peak * flowing, 4),
        )

    def _soon(self, work: Callable[..., None]) -> Callable[..., None]:
        """Lets another thread have `work` done on the main one."""

        def call(*arguments: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has ended already
                self._loop.call_soon_threadsafe(work, *arguments)

        return call

    def _raise_level(self) -> None:
        level = self._settings.when_others_heard
        if level != "notify" and Treatment(Level(self._switch.level)).is_weaker_than(Treatment(Level(level))):
            self._warn(f"Others are heard, so your rule raises the level to {level}.")
            try:
                self._obey("level", level)
            except ValueError as error:
                self._warn(str(error))

    @staticmethod
    def _warn(text: str) -> None:
        _say(text)
        desktop.notify(text, urgent=False)

    def _obey(self, command: str, value: object) -> object:
        switch = self._switch
        if command == "toggle":
            # A level that was only given with --level is not stored, so it does not outlast this run.
            switch.select(self._unmuted_level if switch.level == "mute" else "mute", switch.voice)
            self._store(muted=switch.level == "mute")
        elif command == "level":
            switch.select(self._allowed(check_level(value), self._streams.keeps), switch.voice)
            if switch.level == "mute":
                self._store(muted=True)
            else:
                self._unmuted_level = switch.level
                self._store(muted=False, level=switch.level)
        elif command == "voice":
            switch.select(switch.level, check_voice(value))
            self._store(voice=switch.voice)
        elif command == "keep":
            self._keep(check_keeps(value))
        elif command == "input":
            if not self._router or self._options.input == "-" or not isinstance(value, str):
                raise UserError("The input must be a microphone's name, and can't change while it is stdin.")
            self._router.use_microphone(value or None)
            self._store(input=value)
        elif command == "room":
            return self._room.report()
        elif command == "reload":
            self._settings = load_settings()
            self._room.reload(self._settings)
            switch.gate = self._streams.gate(self._settings)
            before, self._streams.choices = self._streams.choices, self._words_choices()
            switch.select(
                switch.level, switch.voice, afresh=switch.level == "words" and before != self._streams.choices
            )
        elif command == "spoken":
            return {"spoken": self._streams.spoken_lately()}
        elif command == "stop":
            self._stopping.set()
            return Status("stopped", problem=None if self._options.output else STOPPED_ADVICE)
        elif command != "status":
            raise UserError(f"There is no command {command!r}. See the control socket in docs/live.md.")
        return self.status()

    def _keep(self, keeps: tuple[str, ...]) -> None:
        self._allowed(self._unmuted_level, keeps)
        before, self._streams.keeps = self._streams.keeps, keeps
        try:
            self._switch.select(self._switch.level, self._switch.voice, afresh=self._switch.level == "veil")
        except (OSError, ValueError):
            self._streams.keeps = before  # the old stream still runs, and the status must say so
            raise
        self._store(keep=", ".join(keeps))

    def _store(self, **changes: str | bool) -> None:
        self._announce()
        try:
            save_settings(**changes)
        except (OSError, ValueError) as error:
            raise UserError(f"The change holds now, but a restart will forget it: {error}") from error

    def _announce(self) -> None:
        status = self.status()
        self._control.publish(status)
        if self._announced is None or status.differs_from(self._announced):
            _say(status.sentence())
            if self._announced:
                desktop.notify(status.sentence(), urgent=status.state in ("exposed", "failed"))
            self._announced = status

    def _remember_microphone(self) -> None:
        microphone = self._router.routing.usual if self._router else None
        if microphone and microphone != self._saved_input:
            self._saved_input = microphone
            with contextlib.suppress(OSError, ValueError):  # only a convenience
                save_settings(last_input=microphone)

    def _start_thread(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except BaseException as error:
                self._crash = error
            self._soon(self._stopping.set)()

        threading.Thread(target=run, daemon=True).start()

    async def _stopped_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        return self._stopping.is_set()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._soon(self._stopping.set)())
        if self._router:
            self._router.check()
            self._start_thread(self._router.run)
        self._remember_microphone()
        if self._sender:
            self._start_thread(self._sender.keep_connected)
            self._start_thread(self._sender.keep_rhythm)
            self._sender.settled.wait(3)
        self._start_thread(self._engine.run)
        self._start_thread(self._room.run)
        await self._control.listen()
        if not self._options.output:
            _say("Choose the microphone `voiceveil` in your app. On macOS, Windows and bare ALSA, choose the loopback.")
        systemd.notify("READY=1")
        await self._stopped_within(_TICK_S)
        while not await self._stopped_within(_TICK_S):
            self._announce()
            self._remember_microphone()
            self._streams.spoken_lately()
            if self._options.input == "-" or time.monotonic() - self._engine.alive_at < STUCK_AFTER_S:
                systemd.notify("WATCHDOG=1")
        self._switch.select("mute", self._switch.voice)
        self._streams.close()
        if not self._options.output:
            _say(f"Stopped. {STOPPED_ADVICE}")
            desktop.notify(f"Stopped. {STOPPED_ADVICE}", urgent=False)
        if self._crash:
            raise self._crash


def run_service(options: Options) -> None:
    try:
        lock = service_lock().acquire(blocking=False)
    except filelock.Timeout as error:
        raise UserError("voiceveil is running already. See `voiceveil status`, or run `voiceveil stop`.") from error
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold raw audio
    with lock:
        service = Service(options)
        # The audio thread should never wait long for the interpreter, nor for a scan of everything imported.
        sys.setswitchinterval(0.001)
        gc.freeze()
        asyncio.run(service.run())
