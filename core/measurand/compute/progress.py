"""Progress bars for long loops."""

import time
from collections.abc import Iterable, Iterator

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

from measurand.compute.settings import get_progress_setting

#: A loop shows no bar until it has run for this long.
_DELAY_SECONDS = 1.0


def with_progress[T](items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield the items, with a bar on stderr once they have taken more than a second.

    Examples
    --------
    >>> from measurand.compute import with_progress
    >>> list(with_progress("abc", 3, "Reading"))
    ['a', 'b', 'c']
    """
    remaining = iter(items)
    start_time = time.monotonic()
    for completed_count, item in enumerate(remaining, 1):
        yield item
        is_slow = time.monotonic() - start_time > _DELAY_SECONDS
        if is_slow and completed_count < total and get_progress_setting() is not False:
            break
    else:
        return
    console = Console(stderr=True)
    is_interactive = console.is_terminal or console.is_jupyter
    if not (is_interactive or get_progress_setting()):
        yield from remaining
        return
    with Progress(console=console, transient=is_interactive, redirect_stdout=False) as bar:
        task = bar.add_task(escape(label), total=total, completed=completed_count)
        for item in remaining:
            yield item
            bar.advance(task)
