"""Distributions over an agent's choice.

Unlike torch's own, they draw from a given generator, and keep apart the log-probabilities of a choice's parts.
"""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import torch
from torch import Tensor

_LOG_ROOT_TAU = 0.5 * math.log(2 * math.pi)


class Noise:
    """Random numbers ``[world, …]``. With ``twins``, two worlds in a row share those of the lasting parts."""

    def __init__(self, generator: torch.Generator, twins: bool = False, immediate: Sequence[bool] = (False,)) -> None:
        self._generator, self._twins, self._immediate = generator, twins, immediate

    def for_part(self, index: int) -> "Noise":
        return Noise(self._generator, self._twins and not self._immediate[index])

    def normal(self, shape: torch.Size) -> Tensor:
        return self._draw(torch.randn, shape)

    def uniform(self, shape: torch.Size) -> Tensor:
        return self._draw(torch.rand, shape)

    def _draw(self, draw: Callable[..., Tensor], shape: torch.Size) -> Tensor:
        rows = shape[0] // 2 if self._twins else shape[0]
        values = draw((rows, *shape[1:]), generator=self._generator, device=self._generator.device)
        return values.repeat_interleave(2, 0) if self._twins else values


class Distribution(Protocol):
    size: int  # entries in a choice

    def sample(self, noise: Noise) -> Tensor:
        """``[batch, agent, entry]``."""

    def mode(self) -> Tensor:
        """``[batch, agent, entry]``."""

    def log_prob(self, choice: Tensor) -> Tensor:
        """``[batch, agent, part]``."""

    def entropy(self) -> Tensor:
        """One number: the mean over batch and agents."""


class Gaussian:
    """Independent entries, with one part. Entries where ``matters`` is 0 are left out of the log-probability."""

    def __init__(self, mean: Tensor, log_std: Tensor, matters: Tensor | None = None) -> None:
        self.mean, self.log_std, self.matters = mean, log_std, matters
        self.size = mean.shape[-1]

    def sample(self, noise: Noise) -> Tensor:
        return torch.addcmul(self.mean, self.log_std.exp(), noise.normal(self.mean.shape))

    def mode(self) -> Tensor:
        return self.mean

    def log_prob(self, choice: Tensor) -> Tensor:
        z = (choice - self.mean) * (-self.log_std).exp()
        surprise = torch.addcmul(self.log_std + _LOG_ROOT_TAU, z, z, value=0.5)
        return -(surprise if self.matters is None else surprise * self.matters).sum(-1, keepdim=True)

    def entropy(self) -> Tensor:
        return (self.log_std + (0.5 + _LOG_ROOT_TAU)).expand(self.size).sum()


class OneOf:
    """A choice of one option, as a one-hot vector."""

    def __init__(self, logits: Tensor) -> None:
        self.log_probs = logits.log_softmax(-1)
        self.size = logits.shape[-1]

    def _one_hot(self, scores: Tensor) -> Tensor:
        return torch.zeros_like(scores).scatter_(-1, scores.argmax(-1, keepdim=True), 1)

    def sample(self, noise: Noise) -> Tensor:
        gumbel = -(-noise.uniform(self.log_probs.shape).log()).log()
        return self._one_hot(self.log_probs + gumbel)

    def mode(self) -> Tensor:
        return self._one_hot(self.log_probs)

    def log_prob(self, choice: Tensor) -> Tensor:
        return (choice * self.log_probs).sum(-1, keepdim=True)

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum(-1).mean()


class InTurn:
    """Each agent chooses one option, knowing the choices of those before it. So two that see alike can differ.

    A choice tells later agents its ``words`` ``[batch, agent, option, word]``. ``logits`` takes some agents, and for
    each the sum of the words that it has been told of each option.
    """

    def __init__(self, logits: Callable[[slice, Tensor], Tensor], words: Tensor) -> None:
        self._logits, self._words, self.size = logits, words, words.shape[2]
        self._judged: OneOf | None = None

    def _chosen(self, choose: Callable[[OneOf], Tensor]) -> Tensor:
        told, choices = 0 * self._words[:, :1], []
        for index in range(self._words.shape[1]):
            agent = slice(index, index + 1)
            choices.append(choose(OneOf(self._logits(agent, told))))
            told = told + choices[-1][..., None] * self._words[:, agent]
        return torch.cat(choices, 1)

    def sample(self, noise: Noise) -> Tensor:
        return self._chosen(lambda options: options.sample(noise))

    def mode(self) -> Tensor:
        return self._chosen(OneOf.mode)

    def _given(self, choice: Tensor) -> OneOf:
        told = choice[..., None] * self._words
        return OneOf(self._logits(slice(None), told.cumsum(1) - told))

    def log_prob(self, choice: Tensor) -> Tensor:
        self._judged = self._given(choice)
        return self._judged.log_prob(choice)

    def entropy(self) -> Tensor:
        """It depends on the earlier agents' choices: those last given to `log_prob`, or else the most likely."""
        return (self._judged or self._given(self.mode())).entropy()


class Parts:
    """Independent distributions side by side. Each is a part, which PPO clips and judges by itself."""

    def __init__(self, *parts: Distribution) -> None:
        self.parts = parts
        self.size = sum(part.size for part in parts)

    def sample(self, noise: Noise) -> Tensor:
        return torch.cat([part.sample(noise.for_part(index)) for index, part in enumerate(self.parts)], -1)

    def mode(self) -> Tensor:
        return torch.cat([part.mode() for part in self.parts], -1)

    def log_prob(self, choice: Tensor) -> Tensor:
        pieces = choice.split([part.size for part in self.parts], -1)
        return torch.cat([part.log_prob(piece) for part, piece in zip(self.parts, pieces, strict=True)], -1)

    def entropy(self) -> Tensor:
        return torch.stack([part.entropy() for part in self.parts]).sum()
