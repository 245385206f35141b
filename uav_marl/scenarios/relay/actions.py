"""The relay scenario's one discrete choice beyond the moves: to go home and land."""

from collections.abc import Mapping, Sequence
from typing import Any

from uav_marl.physics.arrays import FloatArray, as_float, namespace
from uav_marl.scenarios.relay.model import RelayModel
from uav_marl.world.actions import ActionForm


class RelayActions(ActionForm):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._home = len(self.choices)
        if self.choices:
            self.choices += ("home",)
            self._model = RelayModel(self.config)  # type: ignore[arg-type]

    def command(self, actions: FloatArray, uav_m: FloatArray) -> dict[str, FloatArray]:
        if not self.choices:
            return super().command(actions, uav_m)
        home = actions == self._home
        command, home = super().command(actions * ~home, uav_m), home[..., None]
        homeward = self.fleet.motion_for(self._model.homeward_mps(uav_m))
        return {**command, "motion": namespace(uav_m).where(home, homeward, command["motion"]), "land": as_float(home)}

    def nearest(self, leading_shape: Sequence[int], command: Mapping[str, Any], like: Any = 0) -> FloatArray:
        actions = super().nearest(leading_shape, command, like)
        if not self.choices:
            return actions
        landing = (command["land"] + 0 * command["motion"])[..., 0] > 0
        return namespace(actions).where(landing, self._home, actions)
