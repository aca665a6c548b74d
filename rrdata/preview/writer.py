"""Writing a preview folder."""

from pathlib import Path

from rrdata.dataset import Dataset
from rrdata.errors import InputError
from rrdata.files import write_atomically
from rrdata.photo import encode
from rrdata.preview.page import GENERATOR, page_section, render_page
from rrdata.preview.sheet import contact_sheet, sheet_row
from rrdata.preview.stages import trace
from rrdata.stream import Stream
from rrdata.transforms.compose import Compose

PAGE, SHEET = "index.html", "sheet.png"


def write_preview(data: Dataset, recipe: Compose, out: Path, count: int, seed: int) -> list[tuple[str, str]]:
    """Show the first `count` samples that `make_loader` gives with this seed; return a line on each."""
    data.require_outside(out)
    _require_replaceable(out)
    stream = Stream(data, seed)
    sections, rows, summaries = [], [], []
    for position in range(min(count, len(data))):
        stages = trace(stream, recipe, position)
        sections.append(page_section(stages))
        rows.append(sheet_row(stages))
        summaries.append((stages.original.name, stages.summary))
    about = f"The first {len(rows)} samples with seed {seed}, of {len(data)} images in {data.split.name}."
    write_atomically(out / PAGE, render_page(sections, data.classes, about))
    write_atomically(out / SHEET, encode(contact_sheet(rows), ".png"))
    return summaries


def _require_replaceable(out: Path) -> None:
    """An earlier preview may be replaced; a user's own files of the same names may not."""
    page = out / PAGE
    if page.exists() or (out / SHEET).exists():
        stamp = f'<meta name="generator" content="{GENERATOR}">'.encode()
        if not (page.is_file() and stamp in page.read_bytes()):
            raise InputError(
                f"{out} holds an {PAGE} or {SHEET} that is not from a preview; choose another --out"
            )
