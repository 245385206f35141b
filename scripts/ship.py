"""Puts a trained policy into the package: ``python scripts/ship.py NAME TRIAL_FOLDER``.

Beside it goes an experiment file, with the seed, that trains it again.
"""

import json
import shutil
import sys
from pathlib import Path

import yaml

from uav_marl.experiments.stopping import STEPS
from uav_marl.policies.folders import find_policy
from uav_marl.policies.loading import SHIPPED
from uav_marl.policies.manifest import Manifest
from uav_marl.training.rllib.progress import read_progress

name, trial = sys.argv[1], Path(sys.argv[2])
source, params = find_policy(trial), json.loads((trial / "params.json").read_bytes())
manifest, config = Manifest.read(source), params["config"]
config["workers"] = read_progress(source.parent)["config"].get("workers", 1)  # or the machine would decide
experiment = {"run": params["run"], "env": config.pop("env"), "stop": {STEPS: manifest.training["env_steps"]}}
target = SHIPPED / experiment["env"] / name
shutil.copytree(source, target, dirs_exist_ok=True)
text = yaml.safe_dump({name: {**experiment, "config": config}}, sort_keys=False, default_flow_style=None)
(target / "experiment.yaml").write_text(text, encoding="utf-8")
