"""Rounds the large matrices to 4 bits. Each streaming step reads all the weights, and this halves their bytes."""

from collections.abc import Callable

import onnx
import torch
from torch import Tensor, nn

_GROUP = 128
_SPAN = 2048
_SMALLEST = 200_000


class Product(nn.Module):
    """rows @ weight, where the weight may have been rounded to `steps` (from -8 to 7) times `scales`."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, may_round: bool = True) -> None:
        super().__init__()
        self.bias, self.may_round = bias, may_round and weight.numel() > _SMALLEST and len(weight) % _GROUP == 0
        self.weight = nn.Parameter(weight.contiguous())
        self.steps: Tensor | None = None
        self.scales: Tensor | None = None

    def forward(self, rows: Tensor) -> Tensor:
        return rows @ self.weight if self.bias is None else rows @ self.weight + self.bias


def _round(weight: Tensor, gram: Tensor) -> tuple[Tensor, Tensor]:
    """GPTQ (Frantar and others): each row's rounding error is made up for by the rows not yet rounded."""
    damped = gram + 0.03 * gram.diag().mean() * torch.eye(len(gram))
    spread = torch.linalg.cholesky(torch.cholesky_inverse(torch.linalg.cholesky(damped)), upper=True)
    weight, steps, scales = weight.clone(), torch.empty_like(weight), []
    for start in range(0, len(weight), _GROUP):
        end = start + _GROUP
        group, errors = weight[start:end], torch.empty_like(weight[start:end])
        scales.append(group.gather(0, group.abs().argmax(0, keepdim=True))[0] / -8.3 + 1e-12)
        for row in range(start, end):
            steps[row] = (weight[row] / scales[-1]).round().clamp(-8, 7)
            errors[row - start] = (weight[row] - steps[row] * scales[-1]) / spread[row, row]
            weight[row:end].addr_(spread[row, row:end], errors[row - start], alpha=-1)
        weight[end:] -= spread[start:end, end:].T @ errors
    return steps, torch.stack(scales)


def round_products(network: nn.Module, run_on_examples: Callable[[], list[Tensor]]) -> list[Tensor]:
    """Rounds for the inputs that the examples cause, and returns the examples' outputs."""
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear):
                setattr(parent, name, Product(layer.weight.T, layer.bias))
    seen: dict[nn.Module, list[Tensor]] = {m: [] for m in network.modules() if isinstance(m, Product) and m.may_round}
    hooks = [
        p.register_forward_pre_hook(lambda product, inputs: seen[product].append(inputs[0].flatten(0, -2)))
        for p in seen
    ]
    outputs = run_on_examples()
    for hook in hooks:
        hook.remove()
    for product, inputs in seen.items():
        spans = zip(product.weight.split(_SPAN), torch.cat(inputs).split(_SPAN, 1), strict=True)
        rounded = [_round(weight, rows.T @ rows) for weight, rows in spans]
        product.steps, product.scales = (torch.cat(parts) for parts in zip(*rounded, strict=True))
    return outputs


def use_rounded(model: onnx.ModelProto, network: nn.Module) -> None:
    """Swaps in onnxruntime's MatMulNBits, which computes in int8, for each product that was rounded."""
    rounded = {f"{name}.weight": m for name, m in network.named_modules() if getattr(m, "steps", None) is not None}
    for node in model.graph.node:
        if node.op_type == "MatMul" and (product := rounded.get(name := node.input[1])):
            inputs, outputs = product.weight.shape
            nibbles = (product.steps.T + 8).byte().reshape(outputs, -1, _GROUP // 2, 2)
            tensors = {f"{name}.steps": nibbles[..., 0] | nibbles[..., 1] << 4, f"{name}.scales": product.scales.T}
            model.graph.initializer.remove(next(each for each in model.graph.initializer if each.name == name))
            model.graph.initializer.extend(onnx.numpy_helper.from_array(t.numpy(), n) for n, t in tensors.items())
            shape = {"K": inputs, "N": outputs, "bits": 4, "block_size": _GROUP, "accuracy_level": 4}
            ports = [node.input[0], *tensors], list(node.output)
            node.CopyFrom(onnx.helper.make_node("MatMulNBits", *ports, node.name, domain="com.microsoft", **shape))
    if rounded:
        model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
