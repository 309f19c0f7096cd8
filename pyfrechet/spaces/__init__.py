"""The built-in spaces, for :class:`Objects` or as parts of your own. They work on arrays only."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
