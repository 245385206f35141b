"""The actors and critics of the DDPG rule. All agents' networks run as one stack."""

import torch
from torch import Tensor, nn

from uav_marl.config.errors import InputError
from uav_marl.config.sections import Flag, NonNegative, Positive, Section
from uav_marl.networks import gains
from uav_marl.networks.base import Network
from uav_marl.networks.layers import StackedLinear, StackedMLP, Widths
from uav_marl.physics.arrays import Constant, FloatArray, namespace
from uav_marl.physics.flight import motion_for
from uav_marl.world.task import Task


class ActorSettings(Section):
    """These defaults are the plain network, and what a ``policy.json`` means where it is silent."""

    fcnet_hiddens: Widths = (64, 64, 64)
    single_controller: Flag = False
    layer_norm: Flag = False
    centre_inputs: Flag = True
    # The rest need a scenario's named fields.
    position_gain: Positive = 1  # on the UAVs' positions
    motion_gain: Positive = 1  # on the motion in the critics' input
    motion_noise_share: NonNegative = 1  # of `exploration_std`
    velocity_output: Flag = False  # whatever the control: a heading has no gradient while the UAV hovers


class Actors(Network):
    """An actor for each agent, on its own observation; or a single controller, which sees and moves them all."""

    Settings = ActorSettings

    def __init__(self, task: Task, settings: ActorSettings) -> None:
        super().__init__(task, settings)
        if task.discrete:
            raise InputError("env: the DDPG rule needs continuous actions; SPOR, MAPPO and DQN take discrete ones")
        gains.check_fields(task, settings)
        self.count = 1 if settings.single_controller else task.agents
        share = task.agents // self.count
        widths = [share * task.observation_size, *settings.fcnet_hiddens, share * task.action_size]
        self.layers = StackedMLP(self.count, widths, settings.layer_norm)
        self._input_gains = Constant(gains.on_positions(task, settings.position_gain))
        self.noise_shares = gains.on_motion(task, settings.motion_noise_share)

    def encode(self, observations: FloatArray) -> FloatArray:
        inputs = super().encode(observations) if self.settings.centre_inputs else observations
        return inputs * self._input_gains.like(inputs)

    def decode(self, inputs: FloatArray, choice: FloatArray) -> FloatArray:
        if not self.settings.velocity_output or self.task.control == "velocity":
            return choice
        actions = namespace(choice).asarray(choice, copy=True)
        motion = actions[..., self.task.action_fields["motion"]]
        motion[:] = motion_for(motion, self.task.control, 1, motion.shape[-1])
        return actions

    def forward(self, inputs: Tensor) -> Tensor:
        """The outputs before tanh, on ``[actor, batch, entry]``."""
        return self.layers(inputs.reshape(inputs.shape[0], self.count, -1).transpose(0, 1))

    def best(self, inputs: Tensor) -> Tensor:
        return self(inputs).tanh().transpose(0, 1).reshape(*inputs.shape[:2], -1)


class Critics(nn.Module):
    """For each actor, ``copies`` critics of the state and all actions. Values are ``[copy, actor, batch]``."""

    def __init__(self, actors: Actors, copies: int) -> None:
        super().__init__()
        task, settings, hiddens = actors.task, actors.settings, actors.settings.fcnet_hiddens
        self.actors, self.copies = actors.count, copies
        count = copies * actors.count
        states, actions = task.agents * task.observation_size, task.agents * task.action_size
        self.of_state = StackedLinear(count, states, hiddens[0], (states + actions) ** -0.5)
        self.of_actions = StackedLinear(count, actions, hiddens[0], (states + actions) ** -0.5)
        self.layers = StackedMLP(count, [*hiddens, 1], settings.layer_norm)
        own_gains = torch.from_numpy(gains.on_motion(task, settings.motion_gain))
        self.action_gains = nn.Buffer(own_gains.repeat(task.agents), persistent=False)

    def first_layer(self, inputs: Tensor, actions: Tensor) -> Tensor:
        each = self.copies * self.actors, -1, -1
        scaled = actions.flatten(1) * self.action_gains
        return self.of_state(inputs.flatten(1).expand(each)) + self.of_actions(scaled.expand(each))

    def values(self, first_layer: Tensor, frozen: bool = False) -> Tensor:
        return self.layers(self.layers.activated(first_layer), frozen).view(self.copies, self.actors, -1)

    def forward(self, inputs: Tensor, actions: Tensor) -> Tensor:
        return self.values(self.first_layer(inputs, actions))

    def with_own_actions(self, first_layer: Tensor, actions: Tensor, own: Tensor) -> Tensor:
        """Each critic's value had its actor alone played ``own`` ``[actor, batch, entry]`` in place of ``actions``.

        The first layer is linear, so it is mended rather than run again. Gradients reach ``own`` and nothing else.
        """
        played = actions.reshape(len(actions), self.actors, -1).transpose(0, 1)
        change = (own - played) * self.action_gains.view(self.actors, 1, -1)
        by_actor = self.of_actions.weight.detach().view(self.copies, self.actors, self.actors, own.shape[-1], -1)
        own_weights = by_actor.diagonal(dim1=1, dim2=2).permute(0, 3, 1, 2).flatten(0, 1)
        mended = torch.baddbmm(first_layer.detach(), change.expand(self.copies, -1, -1, -1).flatten(0, 1), own_weights)
        return self.values(mended, frozen=True)
