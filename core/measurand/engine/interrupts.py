"""Attach the finished work to the Ctrl-C or the exception that stops a long call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from measurand.errors import format_items

_NOTE = (
    "The finished work is in this exception's attribute `finished`. "
    "At a prompt or in a notebook, that is sys.last_value.finished."
)


class _FinishedNote(str):
    """The exception note that describes ``finished``. A later one replaces it."""


@contextmanager
def preserve_partial_result(
    build_partial_result: Callable[[], tuple[object, Sequence[object]] | None],
) -> Iterator[None]:
    """Set ``finished`` on any exception that leaves the block.

    ``build_partial_result`` returns the result so far and the names of the unfinished work, or
    None if there is nothing to keep.
    """
    try:
        yield
    except BaseException as error:
        if partial_result := build_partial_result():
            attach_partial_result(error, *partial_result)
        raise


def get_partial_result[T](error: BaseException, result_type: type[T]) -> T | None:
    """Return the partial result that an exception carries, if it has one of this type."""
    finished = getattr(error, "finished", None)
    return finished if isinstance(finished, result_type) else None


def attach_partial_result(
    error: BaseException, finished: object, unfinished: Sequence[object] = ()
) -> None:
    """Set ``finished`` on the exception, with a note that names the ``unfinished`` work."""
    # The type is unchanged: a subclass of KeyboardInterrupt would not stop a shell loop.
    vars(error)["finished"] = finished
    names = f"Not finished: {format_items(unfinished, 25)}. " if unfinished else ""
    # The note of a nested call describes the attribute that was just replaced.
    notes = [
        note for note in getattr(error, "__notes__", ()) if not isinstance(note, _FinishedNote)
    ]
    error.__notes__ = [*notes, _FinishedNote(names + _NOTE)]
