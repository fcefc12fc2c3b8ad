"""The status of a unit of work: a measure, a dataset, a fit or a file."""

from enum import Enum, auto

from attrs import frozen

from measurand.errors import format_cause


class Status(Enum):
    FINISHED = auto()
    #: It raised an exception, or its worker crashed.
    FAILED = auto()
    #: Ctrl-C stopped it, or prevented it from starting.
    INTERRUPTED = auto()


@frozen
class Failure:
    """The outcome of work that has no result."""

    status: Status
    #: The explanation for the user.
    reason: str
    #: The exception from joblib or Dask, if the worker crashed.
    crash: Exception | None = None

    @classmethod
    def from_error(cls, error: BaseException) -> Failure:
        return cls(Status.FAILED, format_cause(error))

    @property
    def is_interrupted(self) -> bool:
        return self.status is Status.INTERRUPTED


INTERRUPTION = Failure(Status.INTERRUPTED, "The run was interrupted before this finished.")
