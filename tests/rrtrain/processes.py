"""Real processes for tests, which meet only on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.rrtrain.runs import records

RRTRAIN = [sys.executable, "-m", "rrtrain"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def on_loopback(nodes, processes):
    return [
        *(sys.executable, "-m", "torch.distributed.run"),
        f"--nnodes={nodes}",
        f"--nproc-per-node={processes}",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]


@contextmanager
def started(command, **options):
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    each.kill()


def finish(command, **options):
    with started(command, **options) as process:
        output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


def wait_until(process, reached):
    deadline = time.monotonic() + 200
    while not reached():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_step(process, out, step):
    wait_until(process, lambda: any(record["step"] >= step for record in records(out, "train")))
