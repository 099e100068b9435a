"""The parts of bench.py that imitate a cluster: a disk on which each call waits, and a host that is far away."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from distant_store import Relay
from timing import median_of, provide

SLOW_JOBS = {
    "ls": (["ls", "--json"], "sweep"),
    "check": (["check"], "f32.ckpt"),
    "dumps": (["tensors", "--stats", "--json"], "dumps"),
    "prune's plan": (["prune", "--keep-last", "1"], "sweep"),
}


def slow_calls(options):
    return str(Path(options.cairn).resolve().parents[1] / "tests/libslow_calls.so")


def slow_disk(options, _jobs):
    delayed = ["env", f"LD_PRELOAD={slow_calls(options)}"]
    for name, (arguments, source) in SLOW_JOBS.items():
        command = [options.cairn, *arguments, *provide([source])]
        (local, _), (slow, peak) = (median_of([*prefix, *command], options.repeats) for prefix in ([], delayed))
        print(f"{name} with 2 ms a call: {slow * 1000:.0f} ms, {slow / local:.1f}x its local time; {peak:.0f} MB")


@contextmanager
def distant_host(round_trip):
    """Starts an sshd on loopback with an empty home folder. Gives the relay, and an ssh command that leads there."""
    with tempfile.TemporaryDirectory() as home:
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", f"{home}/{key}"], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = [f"ListenAddress=127.0.0.1:{port}", f"HostKey={home}/host", f"AuthorizedKeysFile={home}/user.pub"]
        settings += ["PidFile=none", "StrictModes=no", f"SetEnv=HOME={home} PATH=/usr/bin:/bin"]
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        command = ["/usr/sbin/sshd", "-De", "-f", os.devnull, *(f"-o{setting}" for setting in settings)]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as daemon:
            try:
                daemon.stderr.readline()
                relay = Relay(port, round_trip)
                Path(home, "known").write_text("cluster " + Path(home, "host.pub").read_text())
                client = f"-i {home}/user -oUserKnownHostsFile={home}/known -oHostKeyAlias=cluster -oBatchMode=yes"
                yield relay, f"exec ssh -F none {client} -oHostName=127.0.0.1 -p {relay.listener.getsockname()[1]}"
            finally:
                daemon.terminate()


def ssh(options, _jobs):
    if not shutil.which("/usr/sbin/sshd"):
        sys.exit("this needs sshd")
    with distant_host(0.030) as (relay, client):
        os.environ["CAIRN_SSH_COMMAND"] = client
        login, _ = median_of(["sh", "-c", f"{client} cluster true"], options.repeats)
        print(f"ssh's own login: {login * 1000:.0f} ms")
        for arguments, source in (SLOW_JOBS["ls"], SLOW_JOBS["check"]):
            path = os.path.abspath(*provide([source]))
            local, _ = median_of([options.cairn, *arguments, path], options.repeats)
            there = [options.cairn, *arguments, f"ssh://cluster{path}"]
            remote, _ = median_of(there, options.repeats)
            relay.bytes = 0
            subprocess.run(there, stdout=subprocess.DEVNULL, check=True)
            print(
                f"{arguments[0]} over ssh: {remote * 1000:.0f} ms, {(remote - local) * 1000:.0f} ms more than locally, "
                f"{remote / local:.1f}x; {relay.bytes / 1000:.0f} kB came back"
            )
