import numpy as np

from uav_marl.scenarios import simulator_class


def batch(scenario, worlds=1, **settings):
    return simulator_class(scenario)(worlds, **settings)


def random_actions(simulator, rng):
    shape = simulator.worlds, len(simulator.agents), *simulator.action_form.shape
    if simulator.action_choices:
        return rng.integers(len(simulator.action_choices), size=shape)
    return rng.uniform(-1, 1, shape).astype(np.float32)


def constant_actions(simulator, **fields):
    """Zeros, but for the given fields."""
    parts = {**dict.fromkeys(simulator.action_fields, 0), **fields}
    return simulator.action_fields.join((simulator.worlds, len(simulator.agents)), parts)


def standing(*positions_m):
    """The `users` section for users who stand at these points."""
    return {"layout": {"kind": "points", "positions_m": positions_m}, "mobility": {"kind": "static"}}
