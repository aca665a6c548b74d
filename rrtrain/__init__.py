"""RRNet training, evaluation and prediction on top of rrdata.

`__init__.pyi` lists what it offers. Each name loads on first use, so that scoring never imports torch.
"""

import lazy_loader

from rrdata import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
