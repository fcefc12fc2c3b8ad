"""Find, isolate and list plugins."""

from measurand.registry.listing import Listing
from measurand.registry.registry import Registry, get_default_registry

__all__ = ["Listing", "Registry", "get_default_registry"]
