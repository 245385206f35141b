import contextlib
import json
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


class Shell:
    """Runs the installed commands in a scratch folder, and knows every process that they start."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "home").mkdir()
        self.mark = uuid.uuid4().hex
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "TUNE_"))}
        self.env |= {"HOME": str(folder / "home"), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        self.env |= {"STARTED_BY_TEST": self.mark, "SPT_NOENV": "1"}  # or Ray's process titles overwrite the mark

    def start(self, *command, **env):
        log = self.folder / f"{uuid.uuid4().hex}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.env | env,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.output = log.read_text
        return process

    def run(self, *command, status=0, **env):
        process = self.start(*command, **env)
        assert process.wait(240) == status, process.output()
        return process.output()

    def processes(self):
        marked = psutil.process_iter(["environ"])
        return [one for one in marked if (one.info["environ"] or {}).get("STARTED_BY_TEST") == self.mark]

    def results(self, pattern="runs/*/*"):
        """The results so far of the one trial that matches."""
        files = list(self.folder.glob(f"{pattern}/result.json"))
        assert len(files) <= 1
        return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def wait_for(condition, process=None):
    """The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + 180
    while not (found := condition()):
        assert time.monotonic() < deadline, process and process.output()
        assert process is None or process.poll() is None or condition(), process.output()
        time.sleep(0.05)
    return found


@pytest.fixture
def shell(tmp_path):
    with contextlib.closing(Shell(tmp_path)) as opened:
        yield opened


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs `uav-marl` in this process, which is quicker. Returns what it printed."""
    from uav_marl.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["uav-marl", *map(str, arguments)])
        monkeypatch.setattr(sys, "path", sys.path[:])
        on_sigterm = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as ending:
            main.uav_marl()
        signal.signal(signal.SIGTERM, on_sigterm or signal.SIG_DFL)
        printed = capsys.readouterr()
        assert ending.value.code == status, printed
        return printed.err if status else printed.out

    return call


@pytest.fixture
def train(call, local_ray):
    return lambda *arguments, status=0: call("train", *arguments, "--ray-num-cpus", 4, status=status)


@pytest.fixture
def without_tune(monkeypatch):
    """Trials run in this process, for tests of what they read and write. Tune's new process would take seconds."""
    from uav_marl.experiments import tuner

    def run_listed(trials, report, *_, **__):
        errors = {}
        for trial in [one for one in trials if not one.finished()]:
            trainable = type("Trial", (tuner.TrialTrainable,), {"plan": staticmethod(lambda _, trial=trial: trial)})()
            while not (result := trainable.step())["done"]:
                report(trial, result)
            trainable.cleanup()
            errors |= {trial.folder: result["error"]} if "error" in result else {}
        return errors

    monkeypatch.setattr(tuner, "run_listed", run_listed)


def only(pattern):
    (found,) = Path().glob(pattern)
    return found


def small(run="SPOR", iterations=3, **config):
    """An experiment that takes a moment."""
    own = {
        "SPOR": {"train_batch_size": 20},
        "MADRL-ZX": {
            "train_batch_size": 8,
            "training_intensity": 1,
            "num_steps_sampled_before_learning_starts": 20,
            "replay_buffer_config": {"capacity": 100},
        },
    }
    config = {
        "seed": 1,
        "num_envs_per_env_runner": 2,
        "model_config": {"fcnet_hiddens": [8]},
        "env_config": {"slots": 10, "users": {"count": 3}},
        **own.get(run, {}),
        **config,
    }
    return {"run": run, "env": "offloading_v0", "stop": {"training_iteration": iterations}, "config": config}


def write(path, **content):
    path.write_text(json.dumps(content))
    return path
