"""Pairing, each device's consent, and sending and receiving."""

from PyQt6.QtWidgets import QCheckBox, QFormLayout, QListWidget, QSpinBox, QVBoxLayout, QWidget

from voiceveil.app.control.status import Status
from voiceveil.app.peering import code, pair
from voiceveil.app.store.peers import LONGEST_DAYS, USUAL_DAYS, Peer, load_peers
from voiceveil.app.tray import widgets
from voiceveil.app.tray.backend import Backend
from voiceveil.app.tray.background import BackgroundCommand
from voiceveil.levels import DEFAULT_LEVEL, Level
from voiceveil.link.wire import DEFAULT_PORT


class LinkPage(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._halted = backend, False
        self._peers: list[Peer] = []
        self._receiver: BackgroundCommand | None = None
        self.devices = QListWidget()
        self.devices.setAccessibleName("Paired devices")
        self.devices.setWordWrap(True)
        self.devices.setMinimumHeight(60)
        self.send, self.revoke = widgets.button("Send to it", self._send), widgets.button("Revoke…", self._revoke)
        self.address, self.typed = widgets.entry("Address", "kitchen.local"), widgets.entry("Pairing code", "Its code")
        self.allow = widgets.choice(
            {level.value: f"{level.capitalize()} or stronger" for level in Level if level is not Level.MUTE},
            "Weakest level allowed",
        )
        self.allow.setCurrentIndex(self.allow.findData(DEFAULT_LEVEL.value))
        self.days = QSpinBox()
        self.days.setAccessibleName("How long the pairing lasts")
        self.days.setRange(1, LONGEST_DAYS)
        self.days.setValue(USUAL_DAYS)
        self.days.setPrefix("for ")
        self.days.setSuffix(" days")
        self.same_room, self.pair = QCheckBox("Only if it is in this room"), widgets.button("&Pair", self._pair)
        self.receive, self.listen = QCheckBox("&Receive, at"), widgets.entry("Address to listen on", "")
        self.listen.setText(f"127.0.0.1:{DEFAULT_PORT}")
        self.code, self.renew = (
            widgets.label(bold=True),
            widgets.button("New code", lambda: backend.submit(code.new_code)),
        )
        rows, form = QVBoxLayout(self), QFormLayout()
        rows.addWidget(self.devices, 1)
        rows.addLayout(widgets.row(self.send, self.revoke))
        rows.addLayout(form)
        form.addRow("New receiver", widgets.row(self.address, self.typed))
        form.addRow("It may get", widgets.row(self.allow, self.days))
        form.addRow("", widgets.row(self.same_room, self.pair))
        form.addRow(self.receive, self.listen)
        form.addRow(
            widgets.label("Other devices can reach this one only at its own address, or at 0.0.0.0.", scale=0.9)
        )
        form.addRow(widgets.row(self.code, self.renew))
        self.devices.currentRowChanged.connect(lambda: self._show_status(backend.status))
        self.receive.clicked.connect(self._receive)
        backend.reported.connect(self._show_status)
        self._show_status(backend.status)
        self.startTimer(1000)

    def showEvent(self, event: object) -> None:
        self._halted = False
        self.timerEvent(None)

    def timerEvent(self, event: object) -> None:
        if self.isVisible() and not self._halted:
            self._backend.submit(
                lambda: (list(load_peers().values()), code.receiver_runs(), code.current_code()), self._show, self._halt
            )

    def _halt(self) -> None:
        """After a failure, whose message should come once and not every second."""
        self._halted = True

    def _show(self, found: tuple[list[Peer], bool, str | None]) -> None:
        peers, receiving, current = found
        if peers != self._peers:
            self._peers = peers
            self.devices.clear()
            self.devices.addItems(f"{peer.name} {peer.describe()}" for peer in peers)
            self.devices.setCurrentRow(0)
        starting = bool(self._receiver and self._receiver.runs())
        self.receive.setChecked(receiving or starting)
        self.receive.setEnabled(starting or not receiving)
        self.listen.setEnabled(not self.receive.isChecked())
        self.renew.setEnabled(receiving)
        self.code.setText(f"Pairing code: {current}" if receiving and current else "No pairing code")

    def _chosen(self) -> Peer | None:
        return self._peers[row] if 0 <= (row := self.devices.currentRow()) < len(self._peers) else None

    def _show_status(self, status: Status) -> None:
        peer = self._chosen()
        self.send.setText("Stop sending" if status.link else "Send to it")
        self.send.setEnabled(bool(status.link or (peer and peer.address)))
        self.revoke.setEnabled(bool(peer))

    def _send(self) -> None:
        if self._backend.status.link:
            self._backend.restart_service()
        elif peer := self._chosen():
            question = f"{peer.name} will get what you say, and the apps on this device will hear silence."
            widgets.ask(self, question, {"&Send": lambda: self._backend.restart_service(f"--link={peer.name}")})

    def _revoke(self) -> None:
        if peer := self._chosen():
            choices = {
                "&Revoke": lambda: self._backend.submit(
                    lambda: pair.revoke(peer), lambda text: widgets.ask(self, text, {})
                )
            }
            widgets.ask(self, f"End the pairing with {peer.name}?", choices)

    def _pair(self) -> None:
        terms = self.allow.currentData(), self.days.value(), self.same_room.isChecked()
        address, typed = self.address.text(), self.typed.text()

        def done(_: object = None) -> None:
            self.pair.setEnabled(True)
            self.typed.clear()
            self.timerEvent(None)

        self.pair.setEnabled(False)
        self._backend.submit(lambda: pair.pair_with(address, typed, None, *terms), done, done)

    def _receive(self, on: bool) -> None:
        if on:
            self._receiver = BackgroundCommand(
                ["link", "serve", f"--listen={self.listen.text()}"], self._backend.failed.emit
            )
        else:
            self.stop_receiving()

    def stop_receiving(self) -> None:
        if self._receiver:
            self._receiver.stop()
