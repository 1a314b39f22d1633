import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.speech import RATE, in_room, long_reading
from voiceveil.link.same_room import prove_same_room
from voiceveil.link.wire import Channel, LinkError


class Room:
    def __init__(self, background):
        self.background, self.chime = background, np.zeros(0)


class RoomDevices:
    def __init__(self, room, can_play, late_s, together):
        self._room, self.can_play, self._late_s, self._together = room, can_play, late_s, together

    def listen(self, count, playing):
        if playing is not None:
            self._room.chime = np.pad(playing, (RATE * 6 // 10, 0))
        self._together.wait()
        sound = self._room.background[: 10 * RATE] + np.pad(self._room.chime, (0, 10 * RATE - len(self._room.chime)))
        heard = in_room(sound, 0.7, 0, seed=self.can_play) if sound.any() else sound
        return heard[round(self._late_s * RATE) :][:count].astype(np.float32)


def outcomes(rooms, can_play=(True, False)):
    together = threading.Barrier(2)

    def side(number, end):
        with end:
            try:
                prove_same_room(
                    Channel(end), RoomDevices(rooms[number], can_play[number], 0.4 * number, together), not number
                )
            except LinkError as error:
                return str(error)
        return "accepted"

    with ThreadPoolExecutor(2) as pool:
        return set(pool.map(side, (0, 1), socket.socketpair()))


@pytest.mark.parametrize("can_play", [(True, True), (False, True)])
def test_one_room_is_accepted_under_speech(can_play):
    assert outcomes([Room(long_reading())] * 2, can_play) == {"accepted"}


@pytest.mark.parametrize("gain", [0, 5], ids=["silent", "one broadcast"])
def test_two_rooms_are_refused(gain):
    (outcome,) = outcomes([Room(gain * long_reading()) for _ in range(2)])
    assert "did not both hear" in outcome


def test_it_says_so_when_neither_can_play():
    (outcome,) = outcomes([Room(long_reading())] * 2, (False, False))
    assert "Neither device has a loudspeaker" in outcome
