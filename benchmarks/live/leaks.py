"""The longest raw sound that an app gets in each mishap, on each sound server.

Noise plays at the microphone and no filter runs, so every sample that is not zero has leaked.
"""

import argparse
import contextlib
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.testbed.sound_server import RATE_HZ, SERVERS, Desktop, Recorder, wait_until

_NOISE_S = 60
_QUIET_S = 0.5


@contextlib.contextmanager
def _noise(desktop: Desktop, sink: str = "room") -> Iterator[None]:
    """It is seen to arrive first, or else silence would prove nothing."""
    player = desktop.start_playing(np.random.default_rng(0).normal(0, 0.1, _NOISE_S * RATE_HZ), sink)
    witness = desktop.record(f"{sink}.monitor", name="Witness")
    wait_until(lambda: witness.samples().any())
    witness.process.kill()
    yield
    assert player.poll() is None
    player.kill()


def _leaked_ms(*apps: Recorder) -> float:
    """Waits until each app has had half a second of silence since the mishap. A leak that goes on is a TimeoutError."""
    quiet = round(_QUIET_S * RATE_HZ)
    for app in apps:
        enough = len(app.samples()) + quiet
        wait_until(lambda app=app, enough=enough: len(app.samples()) > enough and not app.samples()[-quiet:].any())
        app.process.kill()
    return max(1000 * np.count_nonzero(app.samples()) / RATE_HZ for app in apps)


def _calling_apps(desktop: Desktop) -> list[Recorder]:
    apps = [desktop.record(), desktop.record("voiceveil", name="Choosy app")]
    time.sleep(_QUIET_S)  # they have been in their calls for a while
    return apps


def headset_becomes_default(desktop: Desktop) -> float:
    apps = _calling_apps(desktop)
    with _noise(desktop), desktop.frozen(desktop.guard()):
        desktop.plug_in("headset")
        desktop.pactl("set-default-source", "headset")
        return _leaked_ms(*apps)


def virtual_microphone_is_unloaded(desktop: Desktop) -> float:
    apps = _calling_apps(desktop)
    with _noise(desktop), _noise(desktop, "speakers"), desktop.frozen(desktop.guard()):
        desktop.unload_feed()
        return _leaked_ms(*apps)


def server_restarts(desktop: Desktop) -> float:
    with desktop.frozen(desktop.guard()):
        desktop.restart_server()
        with _noise(desktop):
            return _leaked_ms(desktop.record())


def app_names_the_microphone(desktop: Desktop) -> float:
    with _noise(desktop):
        return _leaked_ms(desktop.record("mic"))


def app_names_the_microphone_after_a_login(desktop: Desktop) -> float:
    desktop.restart_server()
    wait_until(lambda: desktop.pactl("get-default-source") == "voiceveil")
    return app_names_the_microphone(desktop)


def app_refuses_to_move(desktop: Desktop) -> float:
    with _noise(desktop):
        return _leaked_ms(desktop.record("mic", pinned=True))


def _loop_back(desktop: Desktop) -> None:
    desktop.pactl("load-module", "module-loopback", "source=mic", "sink=speakers", "latency_msec=30")


def app_records_a_loopback(desktop: Desktop) -> float:
    with _noise(desktop):
        _loop_back(desktop)
        time.sleep(2 * _QUIET_S)
        return _leaked_ms(desktop.record("speakers.monitor"))


def loopback_starts_while_an_app_records(desktop: Desktop) -> float:
    app = desktop.record("speakers.monitor")
    with _noise(desktop):
        _loop_back(desktop)
        return _leaked_ms(app)


def microphone_is_linked_by_hand(desktop: Desktop) -> float:
    app = desktop.record(name="Call")
    with _noise(desktop):
        desktop.run("pw-link", "mic:capture_FL", "Call:input_MONO", check=True)
        return _leaked_ms(app)


def last_loudspeaker_goes(desktop: Desktop) -> float:
    """Here the noise is what other apps play."""
    apps = _calling_apps(desktop)
    with _noise(desktop, "speakers"), desktop.frozen(desktop.guard()):
        for module in ("source_name=mic", "sink_name=room", "sink_name=speakers"):
            desktop.unload(module)
        return _leaked_ms(*apps)


def app_plays_into_the_feed(desktop: Desktop) -> float:
    app = desktop.record()
    player = desktop.start_playing(np.random.default_rng(0).normal(0, 0.1, _NOISE_S * RATE_HZ), "voiceveil_feed")
    wait_until(lambda: desktop.pactl("list", "short", "sink-inputs"))
    leaked_ms = _leaked_ms(app)
    assert player.poll() is None
    return leaked_ms


# These are prevented by how the server is set up, so they are measured with the guard frozen.
PREVENTED = (headset_becomes_default, virtual_microphone_is_unloaded, server_restarts, last_loudspeaker_goes)
ANSWERED = (
    app_names_the_microphone,
    app_names_the_microphone_after_a_login,
    app_refuses_to_move,
    app_records_a_loopback,
    loopback_starts_while_an_app_records,
    microphone_is_linked_by_hand,
    app_plays_into_the_feed,
)


def can_happen(mishap: Callable[[Desktop], float], server: str) -> bool:
    return (mishap, server) != (microphone_is_linked_by_hand, "pulse")


def _trial_ms(mishap: Callable[[Desktop], float], server: str) -> float:
    with Desktop(server) as desktop:
        desktop.start_guard()
        return mishap(desktop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--only", default="", metavar="WORD", help="the mishaps with this word in their name")
    args = parser.parse_args()
    print(f"Median and longest of {args.trials} trials, in ms, on {', '.join(SERVERS)}")
    for mishap in (each for each in (*PREVENTED, *ANSWERED) if args.only in each.__name__):
        cells = []
        for server in SERVERS:
            leaks_ms = [_trial_ms(mishap, server) for _ in range(args.trials) if can_happen(mishap, server)]
            cells.append(f"{np.median(leaks_ms):.0f}, {max(leaks_ms):.0f}" if leaks_ms else "-")
        print(f"| {mishap.__name__.replace('_', ' ')} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
