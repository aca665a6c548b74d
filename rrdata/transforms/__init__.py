"""Steps that take a Sample and a random generator and return a new Sample.

`__init__.pyi` lists what it offers. Each name loads on first use, since albumentations is optional.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
