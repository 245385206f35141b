"""A policy's episode as frames, and as a GIF or PNG."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.evaluation.episodes import play
from uav_marl.policies.protocol import Policy
from uav_marl.world.rules import Rules
from uav_marl.world.trajectory import Recorder, Trajectory

MAX_FRAMES = 400
FRAME_MS = 120


def trajectories(rules: Rules, policy: Policy, seed: int, slots: int, every: int = 1) -> Iterator[Trajectory]:
    """An episode as it stands after ``slots``, and after ``every`` so many before that."""
    batch = rules.batch()
    steps, recorder = play(batch, policy, [seed]), Recorder(batch)
    for step in itertools.islice(steps, slots):
        recorder.add(step)
        if (slots - batch.slot) % every == 0:
            yield recorder.trajectory()


def render(rules: Rules, policy: Policy, out: Path, seed: int = 0, slot: int | None = None) -> None:
    """Writes the episode up to ``slot`` (by default all) as a GIF, or that slot as a PNG. Long ones skip frames."""
    slots = rules.config.slots if slot is None else slot
    if out.suffix.lower() not in (".gif", ".png"):
        raise InputError(f"--out: {out} must end in .gif or .png")
    if not 1 <= slots <= rules.config.slots:
        raise InputError(f"--slot: must be from 1 to {rules.config.slots}, not {slots}")
    files.claim_file(out)
    picture, still = rules.offered("picture")(rules), out.suffix.lower() == ".png"
    every = slots if still else math.ceil(slots / MAX_FRAMES)
    drawn = [picture.draw(trajectory) for trajectory in trajectories(rules, policy, seed, slots, every)]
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


def show(rules: Rules, policy: Policy, seed: int = 0) -> None:
    """Plays one episode in a window."""
    from uav_marl.envs.window import Window  # Matplotlib takes a while to load

    picture, window = rules.offered("picture")(rules), Window(rules.name, round(1000 / FRAME_MS))
    for trajectory in trajectories(rules, policy, seed, rules.config.slots):
        window.show(np.asarray(picture.draw(trajectory)))
    window.close()
