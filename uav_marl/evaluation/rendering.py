"""Recording a policy's episode, and writing it as an animation, a figure or a page."""

import itertools
import math
from pathlib import Path

import numpy as np

from uav_marl.config import files
from uav_marl.config.errors import InputError
from uav_marl.drawing.frames import with_one_palette
from uav_marl.drawing.style import FIGURE_STYLE, NO_DATE
from uav_marl.evaluation.episodes import play
from uav_marl.policies.protocol import Policy
from uav_marl.world.rules import Rules
from uav_marl.world.trajectory import Episode, Recorder

MOST_FRAMES = {"gif": 400, "html": 400, "png": 1, "pdf": 1, "svg": 1}
MOST_STEPS = 10_000  # of a path or a curve
FRAME_MS = 120


def recorded(rules: Rules, policy: Policy, seed: int, slots: int, most_frames: int) -> Episode:
    """The first ``slots`` of an episode."""
    batch = rules.batch()
    steps, recorder = play(batch, policy, [seed]), Recorder(batch)
    kept, path_m, figures, frames = [0], [batch.state.uav_m[0]], [], []
    for step in itertools.islice(steps, slots):
        recorder.add(step)
        if (slots - batch.slot) % math.ceil(slots / MOST_STEPS) == 0:
            kept.append(batch.slot)
            path_m.append(batch.state.uav_m[0])
            figures.append(recorder.figures())
        if (slots - batch.slot) % math.ceil(slots / most_frames) == 0:
            frames.append(recorder.trajectory())
    curves = {name: np.array([one[name] for one in figures], np.float32) for name in figures[0]}
    return Episode(np.array(kept), np.array(path_m), curves, frames)


def render(rules: Rules, policy: Policy, out: Path, seed: int = 0, slot: int | None = None, label: str = "") -> None:
    """Writes an episode up to ``slot``, by default all of it, in the format that ``out`` ends in."""
    slots, kind = rules.config.slots if slot is None else slot, out.suffix.lower().removeprefix(".")
    if kind not in MOST_FRAMES:
        raise InputError(f"--out: {out} must end in .gif, .png, .pdf, .svg or .html")
    if not 1 <= slots <= rules.config.slots:
        raise InputError(f"--slot: must be from 1 to {rules.config.slots}, not {slots}")
    picture = None if kind in ("pdf", "svg") else rules.offered("picture")(rules)
    files.claim_file(out)
    episode = recorded(rules, policy, seed, slots, MOST_FRAMES[kind])
    files.spare_inputs([out])  # a user's own classes may have read it since
    if picture is None:
        import matplotlib as mpl  # these libraries take a while to load

        from uav_marl.drawing.flights import flight_figure

        with mpl.rc_context(FIGURE_STYLE):
            save = flight_figure(rules, episode).savefig
            files.write_with(out, save, format=kind, metadata=NO_DATE[kind], dpi=300)
    elif kind == "html":
        from uav_marl.drawing.replay import replay_page

        files.write(out, replay_page(picture, episode, f"{label or 'A policy'} in {rules.name}, seed {seed}"))
    elif kind == "png":
        files.write_with(out, picture.draw(episode.frames[0]).save, format="png")
    else:
        drawn = [picture.draw(frame) for frame in episode.frames]
        first, *rest = with_one_palette(drawn, [drawn[0], drawn[-1]])
        files.write_with(out, first.save, format="gif", save_all=True, append_images=rest, duration=FRAME_MS, loop=0)


def show(rules: Rules, policy: Policy, seed: int = 0) -> None:
    """Plays one episode in a window."""
    from uav_marl.envs.window import Window  # Matplotlib takes a while to load

    picture, window = rules.offered("picture")(rules), Window(rules.name, round(1000 / FRAME_MS))
    batch = rules.batch()
    steps, recorder = play(batch, policy, [seed]), Recorder(batch)
    for step in steps:
        recorder.add(step)
        window.show(np.asarray(picture.draw(recorder.trajectory())))
    window.close()
