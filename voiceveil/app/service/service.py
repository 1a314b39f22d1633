"""The running filter: joins the controller and the audio to the control socket, and tells the truth about them."""

import asyncio
import contextlib
import dataclasses
import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

import filelock

from voiceveil.app.audio.guard_record import load_record
from voiceveil.app.control import notices, requests, supervision
from voiceveil.app.control.client import service_lock
from voiceveil.app.control.server import ControlServer
from voiceveil.app.control.status import LOADING, STOPPED_ADVICE, State, Status
from voiceveil.app.peering.outbox import Outbox
from voiceveil.app.peering.sender import Sender, check_consent
from voiceveil.app.service.controller import Controller
from voiceveil.app.service.health import SILENT_AFTER_S, STUCK_AFTER_S, condition
from voiceveil.app.service.options import RunOptions, VirtualMicrophone
from voiceveil.app.service.pipeline import make_pipeline, start_routing
from voiceveil.app.service.room_watch import RoomWatch
from voiceveil.app.store.peers import find_peer
from voiceveil.errors import UserError, explain
from voiceveil.levels import Level
from voiceveil.platform import systemd
from voiceveil.treatment import Strength

_TICK_S, _POLL_S = 0.2, 0.005
# How long an answer waits for the new graph. A client should not wait much longer.
_BUILD_WAIT_S = 4
_CONNECT_WAIT_S = 3
_log = logging.getLogger(__name__)


class Service:
    def __init__(self, options: RunOptions) -> None:
        self._options, self._is_virtual = options, options.destination == VirtualMicrophone()
        peer = find_peer(options.peer, to_send=True) if options.peer else None
        self._controller = controller = Controller(
            options, lambda treatment: check_consent(peer, treatment) if peer else None, notices.notify
        )
        settings = controller.settings
        outbox = Outbox(options.rate_hz, options.piped_input) if peer else None
        self._sender = Sender(peer, outbox, settings.language) if peer and outbox else None
        self._router = start_routing(options, controller.microphone, settings)
        self._room = RoomWatch(options.rate_hz, settings, self._soon(self._others_heard), self._soon(notices.notify))
        pipeline = make_pipeline(options, settings, self._router, outbox, self._room.hear)
        self._graphs, self._builder, self._engine = pipeline.graphs, pipeline.builder, pipeline.engine
        self._server = ControlServer(self._answer)
        self._announced: Status | None = None
        self._audio_since, self._has_settled = float("inf"), False
        self._stopping, self._hand_over = asyncio.Event(), True
        self._is_marked_ready = False
        self._crash: BaseException | None = None

    @property
    def _started(self) -> bool:
        """A microphone's first frames take a moment to arrive, which is not yet trouble."""
        may_come = self._router and self._router.routing.microphone and not self._options.piped_input
        is_awaited = may_come and self._engine.processed_at < self._audio_since
        return time.monotonic() > self._audio_since + (STUCK_AFTER_S if is_awaited else 0)

    def status(self) -> Status:
        engine, router, sender, choice = self._engine, self._router, self._sender, self._controller.choice
        link_problem = sender.problem(choice.treatment.level) if sender and self._started else None
        state, problem = condition(
            engine,
            router,
            piped=self._options.piped_input,
            muted=choice.muted,
            loading=self._builder.loading or not self._started,
            link_problem=link_problem,
        )
        is_cut_off = choice.muted or link_problem or engine.switch.problem
        was_heard = not is_cut_off and time.monotonic() - engine.delivered_at < STUCK_AFTER_S
        flowing = time.monotonic() - engine.processed_at < SILENT_AFTER_S
        status = Status(
            state=state,
            level=choice.treatment.level,
            voice=choice.treatment.voice,
            input=router.routing.microphone if router and not self._options.piped_input else "-",
            latency_ms=round(1000 * engine.latency_s, 1),
            load=round(engine.load, 3),
            dropouts=engine.dropouts + engine.switch.failures,
            problem=problem,
            unmuted_level=choice.unmuted.level,
            link=self._options.peer,
            keep=choice.treatment.keeps,
            redact=choice.unmuted.strength is Strength.REDACTED,
            redact_paused=choice.unmuted.redact and choice.unmuted.level is not Level.WORDS,
            sending=bool(sender and sender.sending),
            input_peak=round(engine.input_peak * flowing, 4),
            output_peak=round(engine.output_peak * flowing, 4),
            patchy=state is State.FAILED and was_heard,
        )
        return status.with_audience(router.routing.audience, router.allowed_apps) if router else status

    async def _answer(self, request: requests.Request) -> object:
        match request:
            case requests.GetStatus() | requests.Subscribe():
                pass
            case requests.GetRoom():
                return dataclasses.asdict(self._room.report())
            case requests.GetSpoken():
                return {"spoken": self._graphs.spoken_lately()}
            case requests.Stop() | requests.Suspend():
                self._stop(hand_over=request == requests.Suspend())
                problem = STOPPED_ADVICE if self._is_virtual else "The filter has ended."
                return Status(State.STOPPED, problem=problem).to_json()
            case _:
                await self._change(request)
        return self.status().to_json()

    async def _change(self, request: requests.Request) -> None:
        stored = self._controller.change(request)
        match request:
            case requests.SetMicrophone(name) if self._router:
                self._router.use_microphone(name or None)
            case requests.Reload():
                self._room.reload(self._controller.settings)
        deadline = time.monotonic() + _BUILD_WAIT_S
        while self._builder.busy and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_S)
        self._announce()
        await asyncio.shield(asyncio.wrap_future(stored))

    def _others_heard(self) -> None:
        def report(stored: Future[None]) -> None:
            if error := stored.exception():
                notices.notify(explain(error))

        self._controller.others_heard().add_done_callback(report)

    def _announce(self) -> None:
        status = self.status()
        self._server.publish(status)
        status = dataclasses.replace(status, listeners=(), allowed_apps=())  # each call need not bring a notice
        if self._announced and not status.differs_from(self._announced):
            return
        is_trouble = status.state in (State.EXPOSED, State.FAILED)
        _log.log(logging.WARNING if is_trouble else logging.INFO, "The state is %s at %s", status.state, status.level)
        # A start that goes well needs no notice on the desktop.
        if self._has_settled or is_trouble:
            notices.notify(status.sentence(), urgent=is_trouble)
        else:
            notices.say(status.sentence())
        self._announced, self._has_settled = status, self._has_settled or status.problem != LOADING

    def _tick(self) -> None:
        self._announce()
        self._graphs.forget_old_sentences()
        if self._router:
            self._router.muted = self._controller.choice.muted
            self._controller.note_listeners(map(str, self._router.routing.listener_streams))
            self._controller.note_default_microphone(self._router.routing.usual)
        is_alive = self._options.piped_input or time.monotonic() - self._engine.alive_at < STUCK_AFTER_S
        if self._started and is_alive:
            systemd.notify("WATCHDOG=1")
            if not self._is_marked_ready:
                supervision.mark_ready()
                self._is_marked_ready = True
            supervision.beat()

    def _run_audio(self) -> None:
        self._builder.warm.wait()
        gc.freeze()  # so that the audio never waits for a scan of everything imported
        if self._sender:
            self._sender.settled.wait(_CONNECT_WAIT_S)
        systemd.notify("READY=1")
        self._engine.alive_at = self._audio_since = time.monotonic()
        self._engine.run()
        self._hand_over = False  # the pipe has ended

    def _soon(self, work: Callable[..., object]) -> Callable[..., None]:
        """Lets another thread have `work` done on the main one."""

        def call(*arguments: object) -> None:
            with contextlib.suppress(RuntimeError):  # the loop has ended already
                self._loop.call_soon_threadsafe(work, *arguments)

        return call

    def _start_thread(self, work: Callable[[], None]) -> None:
        """The service ends with any of its threads."""

        def run() -> None:
            try:
                work()
            except BaseException as error:
                self._crash = error
            self._soon(self._stopping.set)()

        threading.Thread(target=run, daemon=True).start()

    def _stop(self, hand_over: bool) -> None:
        self._hand_over = hand_over
        self._stopping.set()

    async def _stopped_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)
        return self._stopping.is_set()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        # Ctrl+C is the user's own act. SIGTERM may be a supervisor's restart, which must not lower the protection.
        signal.signal(signal.SIGINT, lambda *_: self._soon(self._stop)(False))
        signal.signal(signal.SIGTERM, lambda *_: self._soon(self._stop)(True))
        self._controller.start(self._builder.apply)
        # The socket comes before the models, so that a mute holds from the first sound on.
        await self._server.listen()
        # A new process could not take a pipe over.
        if self._is_virtual and not self._options.piped_input and load_record():
            supervision.supervise_this_process()
        else:
            supervision.end_supervision()
        threads = [self._builder.run, self._run_audio, self._room.run]
        if self._router:
            threads.append(self._router.run)
            self._controller.note_default_microphone(self._router.routing.usual)
        if self._sender:
            threads += [self._sender.keep_connected, self._sender.keep_rhythm]
        for work in threads:
            self._start_thread(work)
        if self._is_virtual:
            notices.say(
                "Choose the microphone `voiceveil` in your app. On macOS, Windows and bare ALSA, choose the loopback."
            )
        while not await self._stopped_within(_TICK_S):
            self._tick()
        self._end()

    def _end(self) -> None:
        if not self._crash:
            supervision.end_supervision()
        self._builder.mute()
        self._graphs.close()
        self._controller.close(self._hand_over)
        if self._is_virtual and not self._crash:
            notices.notify(Status(State.STOPPED).sentence())
        if self._crash:
            raise self._crash


def run_service(options: RunOptions) -> None:
    try:
        lock = service_lock().acquire(blocking=False)
    except filelock.Timeout as error:
        raise UserError("voiceveil is running already. See `voiceveil status`, or run `voiceveil stop`.") from error
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold raw audio
    with lock:
        service = Service(options)
        sys.setswitchinterval(0.001)  # so that the audio thread never waits long for the interpreter
        asyncio.run(service.run())
