"""Puts the audio's parts together for one source and one destination."""

from collections.abc import Callable
from typing import Generic

from voiceveil.app.audio.router import Router
from voiceveil.app.peering.outbox import Outbox
from voiceveil.app.service.builder import Builder
from voiceveil.app.service.engine import Engine
from voiceveil.app.service.graphs import GraphFactory, PacketGraphs, SoundGraphs
from voiceveil.app.service.options import Link, OutputDevice, Pipe, RunOptions, VirtualMicrophone
from voiceveil.app.service.outlets import Outlet, SoundOutlet
from voiceveil.app.service.stream import Output
from voiceveil.app.service.switch import Switch
from voiceveil.app.store.settings import Settings
from voiceveil.dsp.graph import Samples
from voiceveil.platform.pipes import PipeSink
from voiceveil.platform.ports import DeviceError, Sink
from voiceveil.platform.systems import sound_system


def start_routing(options: RunOptions, microphone: str | None, settings: Settings) -> Router | None:
    """None between two pipes, which need no sound system. A `microphone` of None is the stored one."""
    match options.destination:
        case Pipe() | Link() if options.piped_input:
            return None
        case Pipe() | Link():
            output: str | None = "-"
        case OutputDevice(name):
            output = name
        case VirtualMicrophone():
            output = None
    wanted = None if options.piped_input else (settings.input if microphone is None else microphone) or None
    router = Router(sound_system(), wanted, settings.last_input or None, output, options.channel)
    router.check()
    # A stored microphone may just be unplugged for now. One that was typed a moment ago is a mistake.
    if microphone and not options.resume and not router.routing.microphone:
        raise DeviceError(router.routing.problem)
    if options.channel and router.routing.microphone and not options.resume:
        router.open_microphone(router.routing, options.rate_hz).close()  # fails if it has no such channel
    return router


class Pipeline(Generic[Output]):
    """The builder makes graphs, the switch holds the one in use, and the engine runs the audio through it."""

    def __init__(
        self,
        options: RunOptions,
        settings: Settings,
        router: Router | None,
        overhear: Callable[[Samples], None],
        graphs: GraphFactory[Output],
        open_outlet: Callable[[], Outlet[Output]],
    ) -> None:
        self.graphs, switch = graphs, Switch(graphs.silent)
        self.builder = Builder(graphs, switch)
        microphone_router = None if options.piped_input else router
        self.engine = Engine(microphone_router, switch, open_outlet, options.rate_hz, settings.echo_cancel, overhear)


def make_pipeline(
    options: RunOptions,
    settings: Settings,
    router: Router | None,
    outbox: Outbox | None,
    overhear: Callable[[Samples], None],
) -> Pipeline[object]:
    rate_hz, lossless = options.rate_hz, options.piped_input
    if outbox:
        to_link = Pipeline(options, settings, router, overhear, PacketGraphs(rate_hz, lossless, outbox), lambda: outbox)
        return to_link

    def open_sink() -> Sink:
        if router and options.destination != Pipe():
            return router.open_output(rate_hz)
        return PipeSink(is_live=not lossless)

    graphs = SoundGraphs(rate_hz, lossless)
    to_sink = Pipeline(options, settings, router, overhear, graphs, lambda: SoundOutlet(open_sink(), rate_hz, lossless))
    return to_sink
