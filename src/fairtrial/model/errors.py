"""The errors that callers of fairtrial may meet."""


class FairtrialError(Exception):
    """Bad input or a bad environment. The message names the cause and the fix."""

    exit_status = 2


class Interrupted(KeyboardInterrupt):
    """The user stopped a run. Its finished attempts are kept, and running again resumes."""


class Unavailable(Exception):
    """Raised by a Python subject whose infrastructure failed: the call is retried, never counted as a fail."""


def bad_input(where: object, problem: str, fix: str) -> FairtrialError:
    return FairtrialError(f"{where}: {problem}. {fix}")
