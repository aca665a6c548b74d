"""Reading, writing and scoring detections. Nothing here imports torch.

`__init__.pyi` lists what it offers. Each name loads on first use, so that a score never waits for plots.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
