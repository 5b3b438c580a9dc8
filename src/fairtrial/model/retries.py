"""When a call that met an error is worth making again."""

import random

from fairtrial.model.calls import Reply

_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30.0
# A server that asks for a longer wait than this is tried again at the end instead.
_LONGEST_RETRY_AFTER = 300.0


def retry_wait(reply: Reply, retries_made: int) -> float | None:
    """Seconds until the next try, or None if this reply is not worth another now."""
    if reply.status != "error" or reply.retry != "soon":
        return None
    if reply.retry_after is not None:
        return reply.retry_after if reply.retry_after <= _LONGEST_RETRY_AFTER else None
    # Jittered, so that workers which failed together do not return together.
    return min(_FIRST_WAIT * 2.0 ** min(retries_made, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)
