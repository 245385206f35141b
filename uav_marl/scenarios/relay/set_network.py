"""The set network for relay: the UAVs choose their places in turn."""

import functools

import torch
from torch import Tensor, nn

from uav_marl.config.errors import InputError
from uav_marl.networks.distributions import Distribution, InTurn
from uav_marl.networks.layers import hidden_layers, linear, mlp
from uav_marl.networks.sets import ScenarioNetwork, SetSettings, feature_array
from uav_marl.physics.arrays import FloatArray
from uav_marl.scenarios.relay.pilot import Pilot, Sight
from uav_marl.scenarios.relay.places import FEATURES, Outlook, Places, station_count
from uav_marl.world.fields import Slices
from uav_marl.world.task import Task

WORDS = 8  # in what a UAV tells the others of a place. The first is 1, so that it counts the UAVs
SCORE_GAIN = 4  # lets scores grow decisive with small weights


class Round(nn.Module):
    """Each UAV hears who wants each place, and why, and thinks again. Arrays are ``[batch, uav, place, …]``."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.say, self.hear = linear(width, WORDS - 1, gain=1), linear(3 * WORDS, width, gain=1)
        self.own, self.overview = linear(width, width, gain=1), linear(2 * width, width, gain=0.5)
        self.score = linear(width, 1, gain=0.01)
        self.crowding = nn.Parameter(torch.tensor(2 / SCORE_GAIN))

    def words(self, embedded: Tensor, alive: Tensor) -> Tensor:
        return alive * nn.functional.pad(self.say(embedded), (1, 0), value=1)

    def thought(self, embedded: Tensor, wishes: Tensor, heard: Tensor) -> Tensor:
        wanted = (wishes * embedded).sum(2)
        overview = self.overview(torch.cat([wanted, wanted.mean(1, keepdim=True).expand_as(wanted)], -1))
        return self.own(embedded) + self.hear(heard) + overview[:, :, None]

    def change(self, embedded: Tensor, heard: Tensor) -> Tensor:
        """To the scores. A UAV starts out shy of a station that others want; the base has room for all."""
        rivals = nn.functional.pad(heard[:, :, 1:, 0], (1, 0))
        return SCORE_GAIN * (self.score(embedded)[..., 0] - self.crowding * rivals)


def _heard(kin: Tensor, said: Tensor) -> Tensor:
    """For each place, what was said of it, of its parent, and of its children."""
    batch, uavs, places, _ = said.shape
    gathered = (kin @ said.transpose(1, 2).flatten(2)).view(batch, places, 3, uavs, WORDS)
    return gathered.permute(0, 3, 1, 2, 4).flatten(3)


class RelaySetNetwork(ScenarioNetwork):
    """A choice is a one-hot place. The UAV flies straight there, and lands if it is the base, or else sways round it.

    It reads the whole fleet's observations. They hold the same facts, so each UAV could run it from its own.
    """

    loops_over_uavs = True

    def __init__(self, task: Task, settings: SetSettings) -> None:
        super().__init__(task, settings)
        if not self.rules.config.interface.teammates:
            raise InputError("relay's set network needs to see its teammates, and interface.teammates is false")
        self.pilot = Pilot(self.rules)
        places, width = 1 + station_count(self.pilot.model), settings.width
        sizes = {"features": places * FEATURES, "prior": places, "parent": places, "place_m": 2 * places}
        self._parts = Slices({**sizes, "alive": 1, "free": 1, "observation": task.observation_size})
        self.each_place = hidden_layers([FEATURES, width])
        self.score = linear(width, 1, gain=0.01)
        self.direct = nn.Parameter(torch.zeros(FEATURES))  # lets a score follow a feature from the start
        self.together, self.in_turn = Round(width), Round(width)
        self.hear_chosen = linear(3 * WORDS, width, gain=1)
        self.critic = mlp([2 * width, 2 * width, 1], gain=0.1)

    def bytes_per_link(self) -> float:
        config = self.rules.config
        return 150 + 1500 * (config.uavs.count + 7) / config.users.count

    def encode(self, observations: FloatArray) -> FloatArray:
        sight, agents = Sight.of(self.read(observations)), observations.shape[:2]
        places = Places.of(self.pilot.model, sight.user_m)
        outlook = Outlook(self.pilot, sight, places)
        parts = {
            "features": feature_array(outlook.features()).reshape(*agents, -1),
            "prior": outlook.prior(),
            "parent": places.parent[:, None],
            "place_m": places.position_m.reshape(agents[0], 1, -1),
            "alive": outlook.alive,
            "free": outlook.free,
            "observation": observations,
        }
        return self._parts.join(agents, parts, observations)

    def forward(self, inputs: Tensor) -> tuple[Distribution, Tensor]:
        parts = {name: inputs[..., where] for name, where in self._parts.items()}
        features, alive = parts["features"].unflatten(-1, (-1, FEATURES)).contiguous(), parts["alive"][..., None]
        index = torch.arange(features.shape[2], device=inputs.device)
        upward = (parts["parent"][:, 0, :, None] == index).float()
        kin = torch.stack([(index[:, None] == index).float().expand_as(upward), upward, upward.mT], 2).flatten(1, 2)
        heard = functools.partial(_heard, kin)

        embedded = self.each_place(features)
        scores = parts["prior"] + SCORE_GAIN * (self.score(embedded)[..., 0] + features @ self.direct)

        wishes = scores.softmax(-1)[..., None] * alive
        said = wishes * self.together.words(embedded, alive)
        of_others = heard(said.sum(1, keepdim=True) - said)
        embedded = embedded + self.together.thought(embedded, wishes, of_others).relu()
        scores = scores + self.together.change(embedded, of_others)

        # A UAV knows what those before it chose, and what those after it wish.
        wishes, words = scores.softmax(-1)[..., None] * alive, self.in_turn.words(embedded, alive)
        said = wishes * words
        thought = self.in_turn.thought(embedded, wishes, heard(said.sum(1, keepdim=True) - said.cumsum(1)))

        def scores_after(uavs: slice, chosen: Tensor) -> Tensor:
            of_earlier = heard(chosen)
            change = self.in_turn.change((thought[:, uavs] + self.hear_chosen(of_earlier)).relu(), of_earlier)
            return scores[:, uavs] + change

        pooled = torch.cat([(wishes.detach() * embedded).sum(2), (alive * embedded).mean(2)], -1)
        value = self.critic(pooled if self.own_values else pooled.mean(1))
        return InTurn(lambda uavs, chosen: scores_after(uavs, chosen) * parts["free"][:, uavs], words), value

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        parts = self._parts.split(inputs)
        goal_m = choice @ parts["place_m"][:, 0].reshape(choice.shape[0], -1, 2)
        return self.pilot.swaying_towards(Sight.of(self.read(parts["observation"])), goal_m, choice[..., 0] > 0)
