"""The speaker encoder's two networks. They err on different voices, so together they beat either."""

import torch
from torch import Tensor, nn

from training.network.temporal import Dilated, Pooling, stacked
from voiceveil.dsp.filterbank import BANDS

WIDTH, EMBEDDING = 160, 128


def _exit() -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(1024), nn.Linear(1024, EMBEDDING), nn.BatchNorm1d(EMBEDDING))


class OverTime(nn.Module):
    """Convolutions over time, each of which sees all bands."""

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(2 * BANDS, WIDTH)
        self.fast = nn.Sequential(Dilated(WIDTH, 1, WIDTH), Dilated(WIDTH, 1, WIDTH))
        self.halve = nn.Linear(2 * WIDTH, WIDTH)
        self.slow = nn.Sequential(*(Dilated(WIDTH, spacing, WIDTH) for spacing in (1, 2, 3)))
        self.widen = nn.Sequential(nn.LayerNorm(2 * WIDTH), nn.Linear(2 * WIDTH, 512), nn.ReLU())
        self.pooling, self.exit = Pooling(512), _exit()

    def forward(self, bands: Tensor) -> Tensor:
        early = self.halve(stacked(self.fast(self.entry(stacked(bands / 3, 2))), 2))
        return self.exit(self.pooling(self.widen(torch.cat([early, self.slow(early)], 2))))


def _convolution(before: int, after: int, stride: int | tuple[int, int] = 1, size: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, size, stride, size // 2, bias=False), nn.BatchNorm2d(after), nn.ReLU()
    )


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.change = _convolution(channels, channels)

    def forward(self, picture: Tensor) -> Tensor:
        return picture + self.change(picture)


class OverTimeAndBands(nn.Module):
    """Convolutions over the spectrogram as a picture, which share what they learn between bands."""

    def __init__(self) -> None:
        super().__init__()
        self.picture = nn.Sequential(
            *(_convolution(1, 16, (2, 1), 5), _convolution(16, 32, (1, 2))),
            *(_convolution(32, 48, 2), _Residual(48), _convolution(48, 64, (1, 2)), _Residual(64)),
        )
        self.entry = nn.Linear(64 * BANDS // 8, WIDTH)
        self.slow = nn.Sequential(Dilated(WIDTH, 1, WIDTH), Dilated(WIDTH, 2, WIDTH))
        self.widen = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 512), nn.ReLU())
        self.pooling, self.exit = Pooling(512), _exit()

    def forward(self, bands: Tensor) -> Tensor:
        picture = self.picture((bands / 3)[..., None].permute(0, 3, 1, 2))
        return self.exit(self.pooling(self.widen(self.slow(self.entry(picture.permute(0, 2, 3, 1).flatten(2))))))


class SpeakerEncoder(nn.Module):
    """Takes filter bank frames less their mean. Whitening keeps the few strongest traits, such as sex, from ruling."""

    def __init__(self, networks: list[nn.Module], voices: list[Tensor]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks).eval()
        with torch.no_grad():
            points = torch.stack([self._joined(examples).mean(0) for examples in voices])
        variances, directions = torch.linalg.eigh(points.T.cov())
        self.register_buffer("mean", points.mean(0))
        self.register_buffer("whitening", directions / (variances + 2 * variances.mean()).sqrt())

    def _joined(self, bands: Tensor) -> Tensor:
        return torch.cat([nn.functional.normalize(network(bands)) for network in self.networks], 1)

    def forward(self, bands: Tensor) -> Tensor:
        return (self._joined(bands) - self.mean) @ self.whitening
