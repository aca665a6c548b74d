"""Writing a dataset in another format, with pasted copies or tiles."""

from rrdata.export.exporting import export_dataset

__all__ = ["export_dataset"]
