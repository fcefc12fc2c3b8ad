"""Benchmark measurand against its peers, and print Markdown tables. Run nothing else meanwhile.

    uv run --group benchmark python -m tests.benchmarks [SECTION ...] [--only TEXT]

stabm needs R with the packages stabm, igraph and jsonlite; give --rscript if it is not on the path.
"""

import argparse
import importlib
import pkgutil
from pathlib import Path

# Imported here so that no timing includes it.
import problexity  # noqa: F401
import pymfe.mfe  # noqa: F401

from tests.benchmarks import timing

SECTIONS = {}
for module_info in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module_info.name != "__main__":
        SECTIONS |= getattr(
            importlib.import_module(f"tests.benchmarks.{module_info.name}"), "SECTIONS", {}
        )

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
parser.add_argument("--only", default="", help="a regular expression for the rows to time")
parser.add_argument("--cutoff", type=float, default=300, help="timeout of each run, in seconds")
parser.add_argument("--rscript", default="Rscript")
parser.parse_args(namespace=timing.OPTIONS)
timing.warm_up()
for name in timing.OPTIONS.sections or SECTIONS:
    print(f"\n## {name}\n", flush=True)
    SECTIONS[name]()
