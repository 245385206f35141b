"""Real processes: what a local run touches, and what happens when they die."""

import contextlib
import http.server
import ipaddress
import signal
import threading

import psutil
import pytest
import safetensors.numpy

from tests.cli.conftest import small, wait_for, write


def final_state(folder):
    (trial,) = folder.glob("*/result.json")
    return safetensors.numpy.load_file(max(trial.parent.glob("checkpoint_*")) / "learner_0.safetensors")


@pytest.fixture
def proxy():
    """A server on loopback that records whatever asks it to go anywhere."""
    seen = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            seen.append(self.raw_requestline)
            return False

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        names = "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"
        yield {**dict.fromkeys(names, f"http://127.0.0.1:{server.server_port}"), "no_proxy": "", "NO_PROXY": ""}, seen
        server.shutdown()


def test_a_local_run_contacts_nothing_listens_on_loopback_and_leaves_nothing(shell, proxy):
    variables, seen = proxy
    shell.run("python", "-c", "import requests; requests.get('http://127.0.0.1:9/check')", status=1, **variables)
    assert seen.pop() and not seen

    write(shell.folder / "one.yaml", one=small(iterations=40, num_env_runners=1, num_learners=2))
    process = shell.start("rllib", "train", "file", "one.yaml", "--ray-num-cpus", 4, **variables)
    hosts = set()

    def watch():
        own = {one.pid for one in shell.processes()}
        for socket in psutil.net_connections("inet"):
            if socket.pid in own and socket.status != psutil.CONN_CLOSE:
                hosts.update(end.ip.removeprefix("::ffff:") for end in (socket.laddr, socket.raddr) if end)
        return process.poll() is not None

    wait_for(watch)
    assert process.returncode == 0, process.output()
    assert hosts and all(ipaddress.ip_address(host).is_loopback for host in hosts), hosts
    assert not seen
    assert not [path for path in (shell.folder / "home").rglob("*") if path.is_file()]
    wait_for(lambda: not shell.processes())


@pytest.mark.parametrize(
    ("run", "ending"), [("SPOR", signal.SIGINT), ("MADRL-ZX", signal.SIGKILL), ("SPOR", signal.SIGTERM)]
)
def test_a_run_whose_driver_is_ended_resumes_to_the_same_weights(shell, call, local_ray, run, ending):
    write(shell.folder / "one.yaml", one=small(run, iterations=10**6))
    (scratch := shell.folder / ("as-long-as-a-batch-system-makes-it-" * 2)).mkdir()
    every = 7 if ending == signal.SIGKILL else 10**6
    process = shell.start("rllib", "train", "file", "one.yaml", "--checkpoint-freq", every, TMPDIR=str(scratch))
    wait_for(lambda: len(shell.results()) > 10, process)
    for one in shell.processes() if ending == signal.SIGTERM else [psutil.Process(process.pid)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            one.send_signal(ending)  # a scheduler signals every process of the job
    assert process.wait(120) == (-ending if ending == signal.SIGKILL else 128 + ending), process.output()
    if ending != signal.SIGKILL:
        assert process.output().endswith("--resume to go on.\n") and "SIGTERM" not in process.output()
        (checkpoint,) = shell.folder.glob("runs/one/*/checkpoint_*")
        assert int(checkpoint.name[-6:]) == len(shell.results())
        wait_for(lambda: not shell.processes())
    shell.close()  # after a kill, two idle agents of Ray's would take a minute to go

    iterations = len(shell.results()) + 5
    stop = "--stop", f'{{"training_iteration": {iterations}}}'
    call("train", "file", "one.yaml", *stop, "--resume")
    assert [result["training_iteration"] for result in shell.results()] == list(range(1, iterations + 1))
    call("train", "file", "one.yaml", *stop)
    resumed, unbroken = (final_state(shell.folder / "runs" / name) for name in ("one", "one-2"))
    assert resumed.keys() == unbroken.keys()
    assert all((resumed[key] == unbroken[key]).all() for key in resumed)
