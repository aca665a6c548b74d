"""Several ranks, signals and kills, with real processes on loopback."""

import os
import signal
import sys

import psutil
import pytest
import torch

import rrdata
from rrtrain.config.resolving import read_overrides, resolve
from rrtrain.model.rrnet import RRNet
from rrtrain.runtime.launching import launch
from rrtrain.training.batching import split_batch
from rrtrain.training.learner import Learner
from tests.rrtrain.processes import RRTRAIN, finish, on_loopback, started, wait_for_step, wait_until
from tests.rrtrain.runs import SMALL, arguments, last, same_weights, train
from tests.support import invoke_json, painted

pytestmark = pytest.mark.usefixtures("child_environment")


def weights_of_every_rank(ranks):
    """Rank 1 never has an object, and re-regression starts halfway."""
    texts = [f"{key}={value}" for key, value in SMALL.items()]
    config = resolve(
        read_overrides(None, [*texts, "train.batch=8", "train.device_batch=2", "train.refine_from=0.5"]),
        "tiny",
    )
    torch.manual_seed(ranks.rank)
    learner = Learner(
        RRNet(10, config.model, config.proposals), config, split_batch(config.train, 2), 4, ranks
    )
    start = [parameter.tolist() for parameter in learner.model.parameters()]
    boxes = [] if ranks.rank else [[x, y, x + 5, y + 5] for x in range(0, 60, 4) for y in range(0, 60, 4)]
    batches = iter([rrdata.collate([painted(boxes, [0] * len(boxes), size=(64, 64))] * 2)] * 8)
    refining = []
    for step in range(4):
        learner.step(step, batches)
        refining.append(bool(learner.model.refine.deltas.weight.any()))
    end = [parameter.tolist() for parameter in learner.model.parameters()]
    return ranks.gather((start != end, refining, end))


def test_ranks_keep_equal_weights_when_one_has_no_objects():
    first, second = launch(weights_of_every_rank, 2, "gloo")
    assert first[:2] == (True, [False, False, True, True])
    assert first == second


@pytest.mark.slow
def test_both_launchers_give_the_same_run(demo_root, tmp_path):
    own = finish(
        [*RRTRAIN, *arguments(demo_root, tmp_path / "own", 6, "train.refine_from=0.5", "--devices=2")]
    )
    theirs = finish(
        [
            *on_loopback(1, 2),
            "-m",
            "rrtrain",
            *arguments(demo_root, tmp_path / "theirs", 6, "train.refine_from=0.5"),
        ]
    )
    assert same_weights(last(tmp_path / "own"), last(tmp_path / "theirs"))
    for output in (own, theirs):
        assert output.count("all, final") == output.count("grew to 4") == 1


@pytest.mark.slow
def test_two_ranks_score_an_odd_number_of_images_as_one_does(trained, demo_root):
    assert invoke_json("rrtrain", "eval", trained, demo_root, "--devices", 2) == invoke_json(
        "rrtrain", "eval", trained, demo_root
    )


@pytest.mark.slow
def test_a_one_rank_checkpoint_resumes_on_two(demo_root, tmp_path):
    train(demo_root / "train", tmp_path, 2, "train.batch=4")
    assert "devices: 1 -> 2" in finish(
        [*RRTRAIN, *arguments(demo_root / "train", tmp_path, 4, "train.batch=4", "--devices=2")]
    )
    assert (last(tmp_path)["step"], last(tmp_path)["training"]["seen"]) == (4, 16)


@pytest.mark.slow
def test_a_killed_run_resumes_bit_for_bit(demo_root, tmp_path):
    def command(out):
        return arguments(demo_root, tmp_path / out, 60, "run.save_every=7", "run.workers=1")

    finish([*RRTRAIN, *command("whole")])
    with started([*RRTRAIN, *command("killed")]) as process:
        wait_for_step(process, tmp_path / "killed", 10)
        os.killpg(process.pid, signal.SIGKILL)
    saved = last(tmp_path / "killed")["step"]
    die_in_save = (
        "import os, rrcli.train; os.fsync = lambda file: (os.ftruncate(file, 999), os.killpg(0, 9));"
        "rrcli.train.main()"
    )
    with started([sys.executable, "-c", die_in_save, *command("killed")]) as process:
        assert process.wait(200) == -signal.SIGKILL
    assert list((tmp_path / "killed").glob(".*.partial"))
    assert last(tmp_path / "killed")["step"] == saved < 60

    finish([*RRTRAIN, *command("killed")])
    assert same_weights(last(tmp_path / "killed"), last(tmp_path / "whole"))
    assert not list((tmp_path / "killed").glob(".*.partial"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "number"),
    [("one", signal.SIGINT), ("two", signal.SIGINT), ("two", signal.SIGTERM), ("torchrun", signal.SIGTERM)],
)
def test_a_signal_to_the_whole_group_saves_and_stops_every_rank(demo_root, tmp_path, how, number):
    launcher = [*on_loopback(1, 2), "-m", "rrtrain"] if how == "torchrun" else RRTRAIN
    devices = ["--devices=2"] if how == "two" else []
    with started([*launcher, *arguments(demo_root, tmp_path, 9999, "run.workers=1", *devices)]) as process:
        wait_for_step(process, tmp_path, 4)
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)
        output = process.communicate(timeout=60)[0]
    assert f"saved at step {last(tmp_path)['step']};" in output
    assert how == "torchrun" or (process.returncode, "Traceback" in output) == (130, False), output
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, 5)[1])


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["rank", "worker", "launcher"])
def test_a_dead_process_ends_the_run(demo_root, tmp_path, victim):
    with started(
        [
            *RRTRAIN,
            *arguments(demo_root, tmp_path, 9999, "run.workers=1", "--devices=2"),
        ]
    ) as process:
        wait_for_step(process, tmp_path, 4)
        family = psutil.Process(process.pid).children(recursive=True)
        rank = [child for child in psutil.Process(process.pid).children() if child.children()][-1]
        {"rank": rank, "worker": rank.children(recursive=True)[-1], "launcher": process}[victim].kill()
        output = process.communicate(timeout=60)[0]  # returns once no process of the run holds the pipe
    assert process.returncode != 0
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, 5)[1])
    if victim != "launcher":  # nobody is left to report that
        assert {"rank": "rank 1 was killed by SIGKILL", "worker": "loader worker died"}[victim] in output


@pytest.mark.slow
def test_a_node_that_goes_silent_ends_the_run(demo_root, tmp_path):
    launcher, command = on_loopback(2, 1), ["-m", "rrtrain", *arguments(demo_root, tmp_path, 9999)]
    with (
        started([*launcher, "--node-rank=0", *command]) as first,
        started([*launcher, "--node-rank=1", *command]) as second,
    ):
        wait_for_step(first, tmp_path, 4)
        psutil.Process(second.pid).children()[0].suspend()
        assert "another node" in first.communicate(timeout=90)[0]
    assert first.returncode != 0


@pytest.mark.slow
def test_a_bad_image_on_one_of_two_ranks_saves_before_both_stop(own_root, tmp_path):
    out = tmp_path / "run"
    with started([*RRTRAIN, *arguments(own_root, out, 9999, "run.workers=1", "--devices=2")]) as process:
        wait_for_step(process, out, 2)
        (own_root / "train/images/train_0003.jpg").unlink()
        output = process.communicate(timeout=120)[0]
    assert (process.returncode, "Traceback" in output) == (1, False), output
    assert "train_0003.jpg" in output
    assert f"saved at step {last(out)['step']}." in output


HANGING = """
import os, time, rrcli.train, rrdata.loading.stream as stream
draw = stream.Stream.draw
def hanging(self, epoch, position):
    if epoch == 2:
        open(os.environ["HUNG"], "w").close()
        time.sleep(999)
    return draw(self, epoch, position)
stream.Stream.draw = hanging
if __name__ == "__main__":
    rrcli.train.main()
"""


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_sigterm_saves_and_stops_a_run_whose_loader_hangs(demo_root, tmp_path, monkeypatch, workers):
    monkeypatch.setenv("HUNG", str(tmp_path / "hung"))
    (tmp_path / "hanging.py").write_text(HANGING)
    words = arguments(demo_root, tmp_path / "run", 99, f"run.workers={workers}", "run.log_every=1")
    with started([sys.executable, tmp_path / "hanging.py", *words]) as process:
        wait_for_step(process, tmp_path / "run", 5)
        wait_until(process, (tmp_path / "hung").exists)
        os.killpg(process.pid, signal.SIGTERM)  # as SLURM does
        output = process.communicate(timeout=60)[0]
    assert process.returncode == 130, output
    assert last(tmp_path / "run")["step"] in (5, 6)
