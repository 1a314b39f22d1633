"""The optimizer and the checkpoints that all trained networks use."""

from pathlib import Path

import torch
from torch import Tensor, nn

from training.four_bits import Product


def _orthogonalized(matrix: Tensor) -> Tensor:
    """Four Newton-Schulz steps towards the nearest orthogonal matrix."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Descent:
    """Muon (Jordan and others) for the linear layers and convolutions, AdamW for the rest.

    torch's own Muon always computes in bfloat16, which most CPUs only emulate. For a Product, which holds pretrained
    weights of any size, the rate is a share of each output's own.
    """

    def __init__(self, network: nn.Module, rate: float, decay: float) -> None:
        self._network, self._rate, self._decay = network, rate, decay
        self._sizes: dict[Tensor, Tensor | float] = {}
        for layer in network.modules():
            if isinstance(layer, Product):
                self._sizes[layer.weight] = layer.weight.detach().square().mean(0).sqrt()
            elif isinstance(layer, nn.Linear | nn.Conv2d):
                self._sizes[layer.weight] = 0.25
        self._momenta = {weight: torch.zeros_like(weight) for weight in self._sizes}
        self._adam = torch.optim.AdamW([p for p in network.parameters() if p not in self._momenta], weight_decay=0)
        self._steps = 0

    def step(self, loss: Tensor, progress: float, *others: "Descent") -> None:
        """`progress` runs from 0 to 1. The `others` take their step on the same loss."""
        descents = (self, *others)
        for descent in descents:
            descent._network.zero_grad()
        loss.backward(inputs=[parameter for descent in descents for parameter in descent._network.parameters()])
        for descent in descents:
            descent._move(progress)

    def _move(self, progress: float) -> None:
        """The rate warms up, holds, then falls to nothing."""
        self._steps += 1
        rate = self._rate * min(self._steps / 20, 1, 1.5 * (1 - progress))
        nn.utils.clip_grad_norm_(self._network.parameters(), 1)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        with torch.no_grad():
            for weight, momentum in self._momenta.items():
                heading = weight.grad.lerp(momentum.lerp_(weight.grad, 0.07), 0.93)
                direction = _orthogonalized(heading.flatten(1).to(torch.bfloat16 if weight.is_cuda else weight.dtype))
                weight.mul_(1 - rate * self._decay).sub_(
                    direction.reshape(weight.shape) * self._sizes[weight], alpha=rate * max(direction.shape) ** 0.5
                )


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
