"""AP and time for a photo, files to detections, of RUN's ONNX export and of its checkpoint, on the CPU."""

import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import click
import onnxruntime
import torch

import rrdata
import rrtrain
from rrdata.imaging import Photo
from rrtrain.inference.exporting import export_onnx
from rrtrain.scoring import score


@click.command(help=__doc__)
@click.argument("run", type=click.Path(exists=True, path_type=Path))
@click.argument("root", metavar="DATA")
@click.option("--threads", default=torch.get_num_threads(), show_default=True)
def main(run: Path, root: str, threads: int) -> None:
    data = rrdata.open_dataset(root, default_split="val")
    torch.set_num_threads(threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow torch's turn
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(run, Path(folder, "detector.onnx"))
        session = onnxruntime.InferenceSession(Path(folder, "detector.onnx").read_bytes(), options)

    ways = {"ONNX Runtime, fp32": lambda path: tuple(session.run(None, {"image": Photo(path).read_all()}))}
    for precision in ("fp32", "auto"):
        detector = rrtrain.load(run, "cpu", {"run.precision": precision})
        ways[f"PyTorch, {detector.precision}"] = detector.predict
    if detector.classes != data.classes:
        raise click.ClickException("RUN and DATA must have the same classes, in the same order")

    found, wall, processor = defaultdict(dict), Counter(), Counter()
    for predict in ways.values():
        predict(data.image_path(0))
    for index, name in enumerate(data.names):
        for way, predict in ways.items():  # in turn, so that a noisy moment hits all alike
            start = time.perf_counter(), time.process_time()
            found[way][name] = rrtrain.Detections(*predict(data.image_path(index)))
            wall[way] += time.perf_counter() - start[0]
            processor[way] += time.process_time() - start[1]

    print(f"| {len(data)} photos; threads: {threads} | AP | AP50 | ms a photo | ms of CPU time |")
    print("|---|---|---|---|---|")
    for way in ways:
        scores = score(found[way], data).overall
        times = " | ".join(f"{1000 * clock[way] / len(data):.0f}" for clock in (wall, processor))
        print(f"| {way} | {scores['AP']:.2f} | {scores['AP50']:.2f} | {times} |")


if __name__ == "__main__":
    main()
