from .check import check_dataset as check_dataset
from .preview.writer import PAGE as PAGE
from .preview.writer import SHEET as SHEET
from .preview.writer import write_preview as write_preview
from .reading_ahead import read_ahead as read_ahead
from .roadmap import write_roadmaps as write_roadmaps
