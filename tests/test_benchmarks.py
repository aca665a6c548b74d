import numpy as np
import pytest
from click.testing import CliRunner

from benchmarks import ablation
from rrtrain.scoring.matching import ImageRows, match_images
from tests.rrtrain.runs import SMALL

BICYCLE = np.array([[0.0, 0, 9, 9, 1, 3]])


def finding(flags):
    """A run that finds the one bicycle of each flagged image."""
    return [match_images([ImageRows(BICYCLE, BICYCLE[:flag])]) for flag in flags]


def test_intervals_are_paired_and_widen_with_the_seeds():
    half, most = finding([1, 0] * 20), finding([1, 1, 1, 0] * 10)
    runs = {"a": [half, half], "same": [half, half], "better": [most, most], "lucky": [half, most]}
    images = [[row] for row in range(40)]
    narrow, wide = (ablation.intervals(runs, images, with_seeds, 60) for with_seeds in (False, True))
    assert not narrow["a", "same"].any()
    assert 5 < narrow["a", "better"][0, 0] < 25 < narrow["a", "better"][0, 1] < 45
    assert narrow["a", "lucky"][0, 0] > 0 == wide["a", "lucky"][0, 0]


@pytest.mark.slow
def test_the_ablation_resumes_and_keeps_its_arms_equal(demo_root, tmp_path):
    def run(*more):
        options = [f"--set={key}={value}" for key, value in SMALL.items()]
        words = [str(demo_root), f"--out={tmp_path}", "--seeds=1", "--jobs=2", "--resamples=5", *options]
        return CliRunner().invoke(ablation.main, [*words, *more], catch_exceptions=False)

    table = run("--steps=2").stdout
    assert "| default - off, rare AP |" in table
    (tmp_path / "paper-0-results").rename(tmp_path / "paper-0-results.partial")
    again = run("--steps=2")
    assert (again.stdout, again.stderr.count("rrtrain run")) == (table, 1)
    assert "was started with" in run("--steps=3").stderr
    config = tmp_path / "paper-0/config.toml"
    config.write_text(config.read_text().replace("ema = ", "ema = 0.5 # "))
    assert "differ in train.ema" in run("--steps=2").stderr
