"""A policy's episode as frames, and as a GIF or PNG."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from uav_marl.errors import InputError
from uav_marl.evaluation.episodes import play
from uav_marl.evaluation.files import prepare_file, replacing
from uav_marl.names import import_class
from uav_marl.policies.protocol import Policy
from uav_marl.world.simulator import Simulator

MAX_FRAMES = 400
FRAME_MS = 120


def render(simulator: Simulator[Any], policy: Policy, out: Path, seed: int = 0, slot: int | None = None) -> None:
    """Writes the episode up to ``slot`` (by default all) as a GIF, or that slot as a PNG. Long ones skip frames."""
    slots = simulator.config.slots if slot is None else slot
    if out.suffix.lower() not in (".gif", ".png"):
        raise InputError(f"--out: {out} must end in .gif or .png")
    if not 1 <= slots <= simulator.config.slots:
        raise InputError(f"--slot: must be from 1 to {simulator.config.slots}, not {slots}")
    prepare_file(out)
    picture, every = import_class(simulator.picture)(simulator), math.ceil(slots / MAX_FRAMES)
    drawn = [
        picture.draw(0, {"reward": step.rewards, **step.metrics})
        for step in itertools.islice(play(simulator, policy, [seed]), slots)
        if (slots - simulator.slot) % every == 0
    ]
    with replacing(out) as partial:
        if out.suffix.lower() == ".png":
            drawn[-1].save(partial)
            return
        # One palette for all frames, so that a frame stores only what changed.
        samples = Image.new("RGB", (drawn[0].width, 2 * drawn[0].height))
        samples.paste(drawn[0])
        samples.paste(drawn[-1], (0, drawn[0].height))
        palette = samples.quantize(48, Image.Quantize.FASTOCTREE)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in drawn)
        first.save(partial, save_all=True, append_images=rest, duration=FRAME_MS, loop=0)


def show(simulator: Simulator[Any], policy: Policy, seed: int = 0) -> None:
    """Plays one episode in a window."""
    from uav_marl.envs.window import Window  # Matplotlib takes a while to load

    picture, window = import_class(simulator.picture)(simulator), Window(simulator.name, round(1000 / FRAME_MS))
    for step in play(simulator, policy, [seed]):
        window.show(np.asarray(picture.draw(0, {"reward": step.rewards, **step.metrics})))
    window.close()
