"""Finding, reading and writing datasets' files.

`__init__.pyi` lists what it offers. Each name loads on first use, since parsers are slow to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
