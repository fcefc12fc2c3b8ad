"""Split a loop into chunks, and run them on threads."""

from collections.abc import Callable

from measurand.compute.progress import with_progress
from measurand.compute.settings import n_threads
from measurand.compute.thread_pool import map_in_threads

#: A shorter chunk does not amortize the start of a thread.
_MIN_CHUNK_NS = 500_000
#: Ctrl-C waits for the running chunks, so this bounds its latency.
_MAX_CHUNK_NS = 100_000_000


def in_threads[T](
    task: Callable[[int, int], T], n_items: int, *, item_ns: float, label: str, multiple: int = 1
) -> list[T]:
    """Call ``task(start, stop)`` on consecutive chunks of ``range(n_items)``, on all threads.

    Parameters
    ----------
    task : callable
        Processes one chunk.
    n_items : int
        The number of items.
    item_ns : float
        The estimated cost of one item in nanoseconds. It sizes the chunks so that a short job
        starts no thread, and a long one reports progress and responds to Ctrl-C.
    label : str
        The text beside the progress bar.
    multiple : int
        Chunks start at multiples of this. They do not depend on the number of threads.

    Returns
    -------
    list
        The return value of each call, in order.

    Examples
    --------
    >>> from measurand.compute import in_threads
    >>> sum(in_threads(lambda i, j: sum(range(i, j)), 100, item_ns=50, label="Adding"))
    4950
    """
    total_ns = n_items * item_ns
    if total_ns < 2 * _MIN_CHUNK_NS:
        return [task(0, n_items)]
    chunk_ns = min(max(total_ns / 32, _MIN_CHUNK_NS), _MAX_CHUNK_NS)
    chunk_size = max(1, round(chunk_ns / item_ns / multiple)) * multiple
    starts = range(0, n_items, chunk_size)

    def run_chunk(start: int) -> T:
        return task(start, min(start + chunk_size, n_items))

    worker_count = min(n_threads(), len(starts)) - 1  # the calling thread also runs chunks
    if not worker_count:
        return list(with_progress(map(run_chunk, starts), len(starts), label))
    with map_in_threads(run_chunk, starts, worker_count) as results:
        return list(with_progress(results, len(starts), label))
