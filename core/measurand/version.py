"""The installed version. Reading it is slow, so the package imports this lazily."""

from importlib.metadata import version

__version__ = version("measurand")
