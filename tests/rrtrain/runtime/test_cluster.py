"""Starting on a cluster. GPUs, NCCL and SLURM are mocks; the processes and their loopback store are real."""

import json
import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
import torch
import torch.distributed as dist

from rrdata import InputError
from rrtrain.runtime import Ranks, is_leader, launch, world_size
from tests.rrtrain.processes import finish, free_port, started, wait_for_step
from tests.rrtrain.runs import arguments, last

pytestmark = pytest.mark.usefixtures("child_environment")
STEP = {"SLURM_JOB_ID": "77", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "5"}


@pytest.mark.parametrize(
    ("nodes", "first"), [("gpu[03-05,09],big1", "gpu03"), ("a7,b[1-2]", "a7"), ("r[1,2]n[08-16]", "r1n08")]
)
def test_srun_gives_the_rank_the_size_and_the_place_to_meet(nodes, first):
    with mock.patch.dict(os.environ, STEP, SLURM_STEP_NODELIST=nodes):
        assert (is_leader(), world_size(None, "auto"), os.environ["MASTER_ADDR"]) == (False, 8, first)
        port = os.environ["MASTER_PORT"]
    with mock.patch.dict(os.environ, STEP, SLURM_STEP_NODELIST=nodes, SLURM_STEP_ID="1"):
        world_size(None, "auto")
        assert os.environ["MASTER_PORT"] != port


@pytest.mark.parametrize(
    "variables",
    [{"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, STEP | {"SLURM_PTY_PORT": "1"}],
    ids=["sbatch", "shell"],
)
def test_a_job_whose_tasks_are_not_ours_waits_for_no_other_rank(variables):
    with mock.patch.dict(os.environ, variables):
        assert (is_leader(), world_size(None, "auto")) == (True, 1)


def as_a_rank_with_mock_gpus():
    """Print this rank's place. NCCL must not be started early, and gloo finds no interface."""
    rank, (host, visible, late) = int(os.environ["RANK"]), json.loads(sys.argv[1])
    gloo = mock.Mock(side_effect=RuntimeError("Unable to find address for: ib0"))
    arrival = Path(os.environ["ARRIVAL"])

    def first_use(*_, **__):
        assert arrival.exists(), "NCCL was used before every rank had arrived"

    with (
        mock.patch.multiple(
            torch.cuda,
            is_available=lambda: True,
            device_count=lambda: len(visible),
            get_arch_list=list,
            set_device=mock.DEFAULT,
            get_device_properties=lambda device: SimpleNamespace(uuid=visible[device.index]),
        ),
        mock.patch.multiple(
            dist,
            is_nccl_available=lambda: True,
            init_process_group=first_use,
            new_group=gloo,
            destroy_process_group=mock.DEFAULT,
            barrier=lambda **_: all_reach_this_line(arrival.parent, rank),
        ),
        mock.patch.object(Ranks, "any", side_effect=lambda *_: all_reach_this_line(arrival.parent, rank)),
        mock.patch("socket.gethostname", return_value=host),
    ):
        if late:
            time.sleep(3)
            arrival.touch()
        try:
            place = launch(
                lambda ranks: (str(ranks.device), ranks.local_size), world_size(None, "auto"), "auto"
            )
        except InputError as error:
            place = str(error)
            all_reach_this_line(arrival.parent, rank)
        print(json.dumps(place))


def all_reach_this_line(folder, rank):
    turn = len(list(folder.glob(f"*-{rank}.turn")))
    (folder / f"{turn}-{rank}.turn").touch()
    while len(list(folder.glob(f"{turn}-*.turn"))) < int(os.environ["WORLD_SIZE"]):
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        ([("a", "01"), ("b", "01")], [["cuda:0", 1], ["cuda:0", 1]]),
        ([("a", "01"), ("a", "01")], [["cuda:0", 2], ["cuda:1", 2]]),
        ([("a", "0"), ("a", "1")], [["cuda:0", 2], ["cuda:0", 2]]),
        ([("a", "0"), ("a", "0")], ["2 ranks were started on 1 GPUs; start one for each GPU"] * 2),
    ],
    ids=["two nodes", "no LOCAL_RANK", "gpus-per-task", "too few GPUs"],
)
def test_ranks_wait_for_a_late_one_and_take_a_gpu_each_without_gloo(tmp_path, seen, expected):
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    if seen[0][1] != seen[1][1]:  # as a script does that copies SLURM's variables to torchrun's
        shared["LOCAL_WORLD_SIZE"] = "2"
    code = "from tests.rrtrain.runtime.test_cluster import as_a_rank_with_mock_gpus as main; main()"
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                started(
                    [sys.executable, "-c", code, json.dumps([*own, rank == 1])],
                    env=os.environ | shared | {"RANK": str(rank), "ARRIVAL": str(tmp_path / "arrived")},
                )
            )
            for rank, own in enumerate(seen)
        ]
        for process, place in zip(processes, expected, strict=True):
            assert json.dumps(place) in process.communicate(timeout=120)[0].splitlines()


def own_numbers(ranks):
    return ranks.gather(ranks.rank)


@pytest.mark.slow
def test_ranks_meet_with_a_space_in_the_temporary_folder(tmp_path):
    (tmp_path / "my files").mkdir()
    code = (
        "from tests.rrtrain.runtime.test_cluster import launch, own_numbers;"
        "print(launch(own_numbers, 2, 'gloo'))"
    )
    with started(
        [sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path / "my files")}
    ) as process:
        assert "[0, 1]" in process.communicate(timeout=120)[0]


def interrupt_the_launcher(ranks):
    heard = []
    signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    ranks.any(False)
    if ranks.leads:
        os.kill(os.getppid(), signal.SIGINT)
    time.sleep(2)
    return heard


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the test itself needs os.kill to signal")
def test_on_windows_the_launcher_leaves_ctrl_c_to_the_console(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert launch(interrupt_the_launcher, 2, "gloo") == []  # there, os.kill ends a process at once


SRUN = """#!/bin/bash
shift 2
export SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST='127.0.0.[1]'
SLURM_PROCID=0 "$PYTHON" -m rrtrain "$@" &
SLURM_PROCID=1 "$PYTHON" -m rrtrain "$@"
wait $!
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_the_sbatch_example_saves_at_its_time_limit_requeues_and_finishes(demo_root, tmp_path, monkeypatch):
    for name, text in {"srun": SRUN, "scontrol": '#!/bin/bash\necho "scontrol $*"'}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    out, script = tmp_path / "run", Path(__file__).parents[3] / "examples/train.sbatch"

    def job(steps):
        variables = {"SLURM_JOB_ID": "77", "MASTER_PORT": str(free_port()), "PYTHON": sys.executable}
        return {
            "command": ["bash", script, *arguments(demo_root, out, steps)[1:]],
            "env": os.environ | variables,
        }

    with started(**job(9999)) as process:
        wait_for_step(process, out, 2)
        (srun,) = psutil.Process(process.pid).children()
        for task in srun.children():
            task.terminate()
        assert "scontrol requeue 77" in process.communicate(timeout=60)[0]
    saved = last(out)["step"]
    output = finish(**job(saved + 2))
    assert output.count(f"resuming from step {saved}") == output.count("all, final") == 1
    assert "device: 2 x CPU" in output
    assert "scontrol" not in output
