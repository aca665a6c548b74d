"""Writing a dataset in another format, with pasted copies, or as tiles or the recipe's crops."""

from rrdata.export.exporting import MANIFEST, export_dataset

__all__ = ["MANIFEST", "export_dataset"]
