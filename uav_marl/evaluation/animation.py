"""A policy's episode as frames, and as a GIF or PNG."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from uav_marl import files
from uav_marl.errors import InputError
from uav_marl.evaluation.episodes import play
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
    files.claim_file(out)
    picture, every = import_class(simulator.picture)(simulator), math.ceil(slots / MAX_FRAMES)
    still, drawn = out.suffix.lower() == ".png", []
    for step in itertools.islice(play(simulator, policy, [seed]), slots):
        if (slots - simulator.slot) % every:
            continue
        if still and simulator.slot < slots:
            picture.follow(0)
        else:
            drawn.append(picture.draw(0, {"reward": step.rewards, **step.metrics}))
    files.spare_inputs([out])  # a user's own classes may have read it since
    if still:
        files.write_with(out, drawn[0].save, format="png")
        return
    # One palette for all frames, so that a frame stores only what changed.
    samples = Image.new("RGB", (drawn[0].width, 2 * drawn[0].height))
    samples.paste(drawn[0])
    samples.paste(drawn[-1], (0, drawn[0].height))
    palette = samples.quantize(48, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in drawn)
    files.write_with(out, first.save, format="gif", save_all=True, append_images=rest, duration=FRAME_MS, loop=0)


def show(simulator: Simulator[Any], policy: Policy, seed: int = 0) -> None:
    """Plays one episode in a window."""
    from uav_marl.envs.window import Window  # Matplotlib takes a while to load

    picture, window = import_class(simulator.picture)(simulator), Window(simulator.name, round(1000 / FRAME_MS))
    for step in play(simulator, policy, [seed]):
        window.show(np.asarray(picture.draw(0, {"reward": step.rewards, **step.metrics})))
    window.close()
