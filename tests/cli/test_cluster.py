"""A head and a worker as separate Ray nodes on loopback, started with the commands in docker-compose.yml."""

import contextlib
import re
import shlex
import socket
import subprocess
import tempfile

import psutil
import yaml

from tests.cli.conftest import ROOT, small, wait_for, write
from uav_marl.experiments.experiment_files import read_experiments

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())

PLUGIN = """
import os, pathlib, ray
from uav_marl.scenarios.offloading import OffloadingSimulator

class Witness(OffloadingSimulator):
    def begin(self, random):
        super().begin(random)
        if ray.is_initialized() and ray.get_runtime_context().get_actor_id():
            pathlib.Path(os.environ["WITNESSES"], ray.get_runtime_context().get_node_id()).touch()
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def test_the_compose_file_is_safe_by_default():
    services = COMPOSE["services"]
    assert all(port.startswith("127.0.0.1:") for service in services.values() for port in service.get("ports", []))
    for name in "head", "worker", "train":
        assert services[name]["environment"]["RAY_AUTH_TOKEN"].startswith("${RAY_AUTH_TOKEN:?")
    assert "\nUSER uav\n" in (ROOT / "Dockerfile").read_text()


def test_the_default_job_fits_the_default_cluster():
    def default(service, variable):
        return re.search(rf"\$\{{{variable}:-(.*?)\}}", str(COMPOSE["services"][service]["command"]))[1]

    workers = COMPOSE["services"]["worker"]["deploy"]["replicas"]
    cpus = int(default("head", "HEAD_CPUS")) + workers * int(default("worker", "WORKER_CPUS"))
    (experiment,) = read_experiments(ROOT / default("train", "EXPERIMENT"), {})
    assert experiment.config["workers"] == cpus == 2


def test_a_node_needs_a_token(shell):
    assert "RAY_AUTH_TOKEN" in shell.run("uav-marl", "node", "--head", status=2)


def test_a_wrong_address_is_refused(call):
    address = f"127.0.0.1:{free_port()}"
    printed = call("train", "--algo", "SPOR", "--env", "coverage_v0", "--ray-address", address, status=2)
    assert f"no Ray cluster answers at {address}" in printed


def test_both_rules_train_on_two_nodes_and_outlive_the_worker(shell):
    ports = {"6379": free_port(), "6380": free_port()}

    def as_here(command, **variables):
        """The file's command, with this machine's loopback, free ports and a scratch folder."""
        command = command if isinstance(command, str) else command[-1]
        command = re.sub(r"\$\{(\w+):-(.*?)\}", lambda match: variables.get(match[1], match[2]), command)
        command = re.sub("6379|6380", lambda match: ports[match[0]], command.replace("head:", "127.0.0.1:"))
        return command.replace("/results", "runs").replace("uav-marl node", "uav-marl node --node-ip-address 127.0.0.1")

    def start(service, **variables):
        process = shell.start(*shlex.split(as_here(COMPOSE["services"][service]["command"], **variables)))
        check = as_here(COMPOSE["services"][service]["healthcheck"]["test"])
        wait_for(lambda: "block forever" in process.output(), process)
        subprocess.run(check, shell=True, env=shell.env, check=True, timeout=60)
        return process

    (witnesses := shell.folder / "witnesses").mkdir()
    (shell.folder / "plugin.py").write_text(PLUGIN)
    experiments = {
        run: {**small(run, iterations, num_env_runners=2, num_cpus_for_main_process=1.5), "env": "plugin:Witness"}
        for run, iterations in (("SPOR", 3), ("MADRL-ZX", 150))
    }
    write(shell.folder / "both.yaml", **experiments)
    (elsewhere := shell.folder / "elsewhere").mkdir()  # the nodes do not see the plug-in until it is sent to them

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # a socket's path may have 107 bytes
        shell.env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "for-this-test", "RAY_TMPDIR": short}
        shell.env |= {"WITNESSES": str(witnesses)}
        folder, shell.folder = shell.folder, elsewhere
        start("head", HEAD_CPUS="3")  # the trial fits only here, and then just one runner does
        worker = start("worker")
        shell.folder = folder

        command = as_here(COMPOSE["services"]["train"]["command"], EXPERIMENT="both.yaml")
        alone = shlex.split(command.partition("exec ")[2])
        assert "token" in shell.run(*alone, status=2, RAY_AUTH_TOKEN="wrong")

        training = shell.start("sh", "-c", command)
        wait_for(lambda: shell.results("runs/MADRL-ZX/*"), training)
        assert len(list(witnesses.iterdir())) == 2
        assert [result["env_runners/num_episodes"] for result in shell.results("runs/SPOR/*")] == [4, 4, 4]
        for process in [psutil.Process(worker.pid), *psutil.Process(worker.pid).children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        assert training.wait(200) == 0, training.output()

        episodes = [result["env_runners/num_episodes"] for result in shell.results("runs/MADRL-ZX/*")]
        assert (len(episodes), episodes[0], episodes[-1]) == (150, 4, 2)
        shell.close()
