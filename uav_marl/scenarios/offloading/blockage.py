"""Which users have an obstacle between them and the sky."""

from abc import abstractmethod
from typing import Annotated

from pydantic import SerializeAsAny

from uav_marl.config.sections import Model, Share, by_kind
from uav_marl.physics.arrays import BoolArray, FloatArray, namespace


class Blockage(Model):
    """Says in each slot whose link is blocked, and so noisier."""

    @abstractmethod
    def blocked(self, user_m: FloatArray, uniform: FloatArray) -> BoolArray:
        """``[world, user]``, from the users' positions and a fresh random number in ``[0, 1)`` for each."""


class RandomBlockage(Blockage):
    kind: str = "random"
    probability: Share = 0.5

    def blocked(self, user_m: FloatArray, uniform: FloatArray) -> BoolArray:
        return uniform < namespace(uniform).number(self.probability)


AnyBlockage = Annotated[SerializeAsAny[Blockage], by_kind(Blockage, RandomBlockage)]
