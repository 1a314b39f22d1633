"""The optimizer and the checkpoints that all trained networks use."""

from collections import defaultdict
from pathlib import Path

import torch
from torch import Tensor, nn


def _orthogonalized(matrices: Tensor) -> Tensor:
    """Four Newton-Schulz steps towards the nearest orthogonal matrix, for each of a batch."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalized(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


class Descent:
    """Muon (Jordan and others) for the linear layers and convolutions, AdamW for the rest.

    torch's own Muon always computes in bfloat16, which many CPUs only emulate. Here that is a choice.
    """

    def __init__(self, network: nn.Module, rate: float, decay: float, in_bfloat16: bool = False) -> None:
        self._precision = torch.bfloat16 if in_bfloat16 else torch.float32
        self._network, self._top_rate, self._decay, self._steps = network, rate, decay, 0
        weights = dict.fromkeys(m.weight for m in network.modules() if isinstance(m, nn.Linear | nn.Conv2d))
        self._by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for weight in weights:
            self._by_shape[weight.shape].append(weight)
        self._momenta = [torch.zeros_like(torch.stack(alike).detach()) for alike in self._by_shape.values()]
        others = [each for each in network.parameters() if each not in weights]
        self._adam = torch.optim.AdamW(others, weight_decay=0, fused=True)

    def step(self, loss: Tensor, progress: float) -> None:
        self._network.zero_grad()
        loss.backward()
        self.move(progress)

    @torch.no_grad()
    def move(self, progress: float) -> None:
        """The rate warms up, holds, then falls to nothing as `progress` runs from 0 to 1."""
        self._steps += 1
        rate = self._adam.param_groups[0]["lr"] = self._top_rate * min(self._steps / 20, 1, 1.5 * (1 - progress))
        nn.utils.clip_grad_norm_(self._network.parameters(), 1)
        self._adam.step()
        for alike, momenta in zip(self._by_shape.values(), self._momenta, strict=True):
            gradients = torch.stack([weight.grad for weight in alike])
            headings = gradients.lerp(momenta.lerp_(gradients, 0.07), 0.93).flatten(2)
            directions = _orthogonalized(headings.to(self._precision)).float()
            changes = directions.reshape(momenta.shape) * (0.25 * max(directions.shape[1:]) ** 0.5)
            for weight, change in zip(alike, rate * (changes + self._decay * torch.stack(alike)), strict=True):
                weight.sub_(change)


def save(network: nn.Module, step: int, path: Path) -> None:
    torch.save({"weights": network.state_dict(), "step": step}, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def resume(network: nn.Module, path: Path) -> int:
    """Loads the checkpoint if there is one, and returns the number of steps done."""
    if not path.exists():
        return 0
    stored = torch.load(path, map_location="cpu")
    network.load_state_dict(stored["weights"])
    return stored["step"]
