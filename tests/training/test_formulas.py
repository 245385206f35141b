import numpy as np
import pytest
import torch

from uav_marl.networks.deterministic import Actors, ActorSettings, Critics
from uav_marl.networks.distributions import Gaussian, Noise, OneOf, Parts
from uav_marl.networks.flat import FlatNetwork, FlatSettings
from uav_marl.training.rules import ddpg, seeds
from uav_marl.training.rules.advantages import against_siblings, gae
from uav_marl.training.rules.matmul import fast_matmul
from uav_marl.training.rules.replay import Replay
from uav_marl.training.rules.reward_scale import RewardScale
from uav_marl.training.rules.rollout import Rollout
from uav_marl.world.task import Task

REWARDS, VALUES = np.float32([1, 2, 3]), np.float32([0.5, 1, 1.5, 10])
YES, NO = np.ones(3, bool), np.zeros(3, bool)


def learner_of(algorithm):
    return algorithm.learner_group._learner


def test_gae_bootstraps_at_truncation():
    # δ = 1.4, 2.35, 10.5, and γλ = 0.72.
    assert gae(REWARDS, VALUES, YES, NO, 0.9, 0.8) == pytest.approx([8.5352, 9.91, 10.5])


def test_gae_does_not_bootstrap_at_termination():
    assert gae(REWARDS, VALUES, YES, np.array([False, False, True]), 0.9, 0.8) == pytest.approx([3.8696, 3.43, 1.5])


def test_gae_ignores_what_follows_an_episode():
    assert gae(REWARDS, VALUES, np.array([True, True, False]), NO, 0.9, 0.8) == pytest.approx([3.092, 2.35, 0])


def test_siblings_lose_the_luck_that_they_share():
    centred = against_siblings(np.float32([[[1], [3], [10], [20]]]), np.ones((1, 4, 1), bool), 2)
    assert centred.ravel().tolist() == [-1, 1, -5, 5]


def test_scaled_rewards_keep_the_worth_of_ending():
    scale = RewardScale(mean=-3, std=2)
    scaled = scale.apply(REWARDS, np.array([False, False, True]), 0.9, size=5)
    discounts = 0.9 ** np.arange(3)
    assert scaled @ discounts == pytest.approx(5 * (0.1 * (REWARDS @ discounts) + 3) / 2)


def test_spor_bootstraps_from_the_last_observation_and_standardizes(build):
    algorithm = build("SPOR", gamma=0.5, lambda_=1, value_scale=2)
    columns = {"value": np.float32([0, 0, 8]).reshape(3, 1, 1)}
    rows = algorithm.training_rows([Rollout(columns, np.float32([[1], [-1]]), YES[:2, None], NO[:2, None])])
    assert rows["value_target"].ravel() == pytest.approx([1 - 0.5 + 2, -1 + 4])
    assert rows["advantage"].ravel() == pytest.approx([-1, 1])


def test_sgdr_curve(build):
    learner = learner_of(build("SPOR", lr=1e-3, sgdr_min_lr=2e-4, sgdr_period_steps=100, sgdr_period_factor=2))
    rates = [learner.schedule(steps) for steps in (0, 25, 50, 99, 100, 200, 300)]
    assert rates == pytest.approx([1e-3, 8.8284e-4, 6e-4, 2.002e-4, 1e-3, 6e-4, 1e-3], rel=1e-4)
    assert learner_of(build("SPOR", lr=[[0, 1e-3], [100, 0]])).schedule(75) == pytest.approx(2.5e-4)


def test_ppo_loss(build):
    batch = {
        "advantage": torch.tensor([[1.0], [-2.0], [1.0]]),
        "log_prob": torch.zeros(3, 1, 1),
        "value_target": torch.zeros(3, 1),
    }
    outputs = {
        "log_prob": torch.tensor([1.5, 0.5, 0.5]).log().view(3, 1, 1),
        "value": torch.full((3, 1), 20.0),
        "entropy": torch.tensor(7.0),
    }
    loss = learner_of(build("SPOR")).compute_loss_for_module(batch=batch, fwd_out=outputs)
    assert loss.item() == pytest.approx(-(1.2 - 1.6 + 0.5) / 3 + 0.5 * 400 - 0.07)


def test_distributions_agree_with_torchs():
    mean, log_std, logits = torch.randn(5, 2, 3), torch.randn(3), torch.randn(5, 2, 4)
    parts = Parts(OneOf(logits), Gaussian(mean, log_std))
    choice = parts.sample(Noise(torch.Generator().manual_seed(0), immediate=(False, False)))
    one_hot, normal = (
        torch.distributions.OneHotCategorical(logits=logits),
        torch.distributions.Normal(mean, log_std.exp()),
    )
    expected = torch.stack([one_hot.log_prob(choice[..., :4]), normal.log_prob(choice[..., 4:]).sum(-1)], -1)
    torch.testing.assert_close(parts.log_prob(choice), expected)
    torch.testing.assert_close(parts.entropy(), one_hot.entropy().mean() + normal.entropy().sum(-1).mean())
    draws = OneOf(torch.tensor([0.1, 0.2, 0.7]).log().expand(20_000, 3)).sample(Noise(torch.Generator().manual_seed(0)))
    assert draws.mean(0).tolist() == pytest.approx([0.1, 0.2, 0.7], abs=0.01)


def test_twin_worlds_share_the_noise_of_lasting_parts_only():
    part = Gaussian(torch.zeros(4, 1, 1), torch.zeros(1))
    lasting, immediate = Parts(part, part).sample(Noise(torch.Generator(), True, (False, True)))[:, 0].T.tolist()
    assert lasting[0] == lasting[1] != lasting[2] == lasting[3]
    assert len(set(immediate)) == 4


def test_spors_network_is_the_papers():
    network = FlatNetwork(Task(1, 93, 63), FlatSettings())
    shapes = [tuple(values.shape) for name, values in network.named_parameters() if "weight" in name]
    assert shapes == [(256, 93), (256, 256), (128, 256), (63, 128), (128, 256), (1, 128)]
    assert network.best(1e6 * torch.randn(3, 1, 93)).abs().max() <= 1


@pytest.mark.parametrize("shared", [True, False])
def test_the_value_trains_the_actors_trunk_only_if_it_is_shared(shared):
    network = FlatNetwork(Task(2, 5, 3), FlatSettings(vf_share_layers=shared))
    network(torch.randn(4, 2, 5))[1].sum().backward()
    assert (network.trunk[0].weight.grad is not None) == shared


def test_replay_frequencies_and_weights():
    replay = Replay(300, alpha=0.6, beta=0.4, epsilon=0.01)
    replay.add({"row": np.arange(260)})
    errors = np.zeros(260)
    errors[[0, 130, 259]] = 100, -300, 50
    replay.update_priorities(np.arange(260), errors)
    chances = (np.abs(errors) + 0.01) ** 0.6
    chances /= chances.sum()
    index, rows = replay.sample((np.arange(50_000) + 0.5) / 50_000)
    assert np.bincount(rows["row"], minlength=260) / 50_000 == pytest.approx(chances, abs=3e-5)
    assert rows["weight"] == pytest.approx((260 * chances[index]) ** -0.4, rel=1e-5)


def test_new_rows_replace_the_oldest_with_the_top_priority():
    replay = Replay(4, alpha=1, beta=0, epsilon=0)
    replay.add({"row": np.arange(4)})
    replay.update_priorities(np.arange(4), np.array([1, 1, 1, 3]))
    replay.add({"row": np.array([4])})
    assert replay.sample((np.arange(8) + 0.5) / 8)[1]["row"].tolist() == [4, 4, 4, 1, 2, 3, 3, 3]


def test_replay_is_shared_out_among_another_number_of_learners():
    whole = Replay(6, alpha=1, beta=0, epsilon=0)
    whole.add({"row": np.arange(8)}, priorities=np.arange(8.0))
    halves = [Replay(3, alpha=1, beta=0, epsilon=0) for _ in range(2)]
    for shard, half in enumerate(halves):
        half.set_arrays([whole.get_arrays()], shard, of=2)
    assert [half.get_arrays()["row"].tolist() for half in halves] == [[2, 4, 6], [3, 5, 7]]
    assert halves[1].get_arrays()["priority"].tolist() == [3, 5, 7]


def test_a_critic_sees_the_others_and_an_actor_does_not():
    actors = Actors(Task(3, 5, 2), ActorSettings())
    inputs, actions = torch.randn(4, 3, 5, requires_grad=True), torch.randn(4, 3, 2, requires_grad=True)
    (seen,) = torch.autograd.grad(actors.best(inputs)[:, 1].sum(), inputs)
    assert seen.any(0).any(-1).tolist() == [False, True, False]
    for gradient in torch.autograd.grad(Critics(actors, 1)(inputs, actions)[0, 1].sum(), [inputs, actions]):
        assert gradient.any(0).all()
    (seen,) = torch.autograd.grad(
        Actors(Task(3, 5, 2), ActorSettings(single_controller=True)).best(inputs)[:, 1].sum(), inputs
    )
    assert seen.any(0).all()


def test_an_actor_is_judged_by_its_own_critic_with_the_others_actions_as_played():
    critics = Critics(Actors(Task(3, 5, 2), ActorSettings()), copies=2)
    inputs, played, own = torch.randn(4, 3, 5), torch.randn(4, 3, 2), torch.randn(3, 4, 2, requires_grad=True)
    values = critics.with_own_actions(critics.first_layer(inputs, played), played, own)
    for agent in range(3):
        swapped = played.clone()
        swapped[:, agent] = own[agent]
        torch.testing.assert_close(values[:, agent], critics(inputs, swapped)[:, agent])
    values.sum().backward()
    assert own.grad.any() and all(weight.grad is None for weight in critics.parameters())


def test_td3_targets_delay_and_soft_updates(build):
    algorithm = build("MADDPG", twin_q=True, tau=0.25)
    learner, task = learner_of(algorithm), algorithm.task
    team, inputs = learner.team, torch.randn(2, task.agents, task.observation_size)
    with torch.no_grad():
        team.target_critics.layers.layers[-1].weight.zero_()
        team.target_critics.layers.layers[-1].bias.copy_(torch.tensor([10.0, 40, 20, 30]).view(4, 1, 1))
    batch = {"inputs": inputs, "next_inputs": inputs, "choice": torch.zeros(2, task.agents, task.action_size)}
    batch |= {"reward": torch.tensor([1.0, 2]), "discount": torch.tensor([0.5, 0]), "weight": torch.tensor([3.0, 0])}
    targets = ddpg.targets(learner.rule, team.target_network, team.target_critics, batch, torch.Generator())
    assert targets.tolist() == [[6, 2], [16, 2]]
    outputs = {"q": torch.zeros(2, 2, 2)}
    loss = learner.compute_loss_for_module(
        batch={**batch, "target": torch.tensor([[6.0, 2], [16, 2]])}, fwd_out=outputs
    )
    assert loss.item() == 3 * (36 + 256) / 4

    actor, target = team.network.layers.layers[0].weight, team.target_network.layers.layers[0].weight
    start, critic_start = actor.detach().clone(), team.critics.of_state.weight.detach().clone()
    learner.update_once(batch, False, torch.Generator())
    assert actor.equal(start) and target.equal(start) and not team.critics.of_state.weight.equal(critic_start)
    learner.update_once(batch, True, torch.Generator())
    assert not actor.equal(start)
    torch.testing.assert_close(target - start, 0.25 * (actor - start), atol=2e-8, rtol=0)


@pytest.mark.parametrize(("name", "prioritized"), [("MADRLZX", True), ("MADDPG", False)])
def test_only_madrl_zx_updates_priorities(build, name, prioritized):
    algorithm = build(name)
    algorithm.train()
    assert (len(set(learner_of(algorithm).replay.get_arrays()["priority"])) > 1) == prioritized


def test_runners_iterations_and_runs_share_no_episode():
    keys = [(seed, runner, iteration, 0) for seed in range(3) for runner in range(3) for iteration in range(3)]
    drawn = [one for key in keys for one in seeds.episode_seeds(*key, worlds=5)]
    assert len(set(drawn)) == 135
    assert min(drawn) > seeds.EVALUATION_SEED + 10**9
    assert len({seeds.exploration_generator(*key[:3]).initial_seed() for key in keys}) == 27


def test_fast_products_are_still_float32():
    left, right = torch.randn(2, 256, 256)
    with fast_matmul():
        product = left @ right
    torch.testing.assert_close(product, (left.double() @ right.double()).float(), atol=2e-4, rtol=0)
