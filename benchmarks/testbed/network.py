"""Two network namespaces, joined by a wire that can delay, lose or cut, and that notes what passes. It needs root."""

import fcntl
import heapq
import os
import random
import select
import struct
import subprocess
import threading
import time

_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001
ADDRESSES = ("10.77.0.1", "10.77.0.2")


class Network:
    """`capture` has the time and the size of each IP packet that the first host sends."""

    def __init__(self) -> None:
        self.delay_s = self.loss = 0.0
        self.capture: list[tuple[float, int]] = []
        self._names = [f"vv{os.getpid()}{side}" for side in "ab"]
        self.inside = [("ip", "netns", "exec", name) for name in self._names]
        self._ends: list[int] = []
        self._done = threading.Event()
        self._carrier = threading.Thread(target=self._carry, daemon=True)

    def __enter__(self) -> "Network":
        for name, address in zip(self._names, ADDRESSES, strict=True):
            self._ends.append(os.open("/dev/net/tun", os.O_RDWR))
            fcntl.ioctl(self._ends[-1], _TUNSETIFF, struct.pack("16sH", name.encode(), _TUN_WITHOUT_HEADER))
            steps = f"netns add {name}", f"link set {name} netns {name}", f"-n {name} addr add {address}/24 dev {name}"
            for step in (*steps, f"-n {name} link set {name} up"):
                subprocess.run(["ip", *step.split()], check=True)
        self._carrier.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._carrier.join()
        for end, name in zip(self._ends, self._names, strict=True):
            os.close(end)
            subprocess.run(["ip", "netns", "delete", name], check=True)

    def _carry(self) -> None:
        on_the_way, dice = [], random.Random(0)
        while not self._done.is_set():
            wait_s = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else 0.1
            for end in select.select(self._ends, [], [], wait_s)[0]:
                packet, now, from_first = os.read(end, 65_536), time.monotonic(), end == self._ends[0]
                if from_first:
                    self.capture.append((now, len(packet)))
                if dice.random() >= self.loss:
                    heapq.heappush(on_the_way, (now + self.delay_s, self._ends[from_first], packet))
            while on_the_way and on_the_way[0][0] <= time.monotonic():
                os.write(*heapq.heappop(on_the_way)[1:])
