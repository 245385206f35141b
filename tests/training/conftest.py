import pytest

SMALL = {"slots": 10, "users": {"count": 4}, "uavs": {"count": 2}}


@pytest.fixture
def build(local_ray):
    """Builds small algorithms, and stops them afterwards."""
    from uav_marl import training

    built = []

    def build(name, env="offloading_v0", **settings):
        config = getattr(training, f"{name}Config")()
        small = {"seed": 1, "num_envs_per_env_runner": 4, "env_config": SMALL if isinstance(env, str) else {}}
        if settings.get("network") is None:
            small["model_config"] = {"fcnet_hiddens": [16, 16]}
        if isinstance(config, training.SPORConfig):
            small |= {"train_batch_size": 20, "minibatch_size": 10, "sgdr_period_steps": 100}
        else:
            small |= {"train_batch_size": 8, "training_intensity": 2, "num_steps_sampled_before_learning_starts": 20}
            small |= {"replay_buffer_config": {"capacity": 100}}
        built.append(config.update_from_dict({**small, "env": env, **settings}).build_algo())
        return built[-1]

    yield build
    for algorithm in built:
        algorithm.stop()
