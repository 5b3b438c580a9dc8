"""How many calls may be in flight: fewer under rate limits, and more again once they pass."""

import asyncio
from collections import deque


class Pace:
    """Halves on a rate limit, and grows by one for each full round of answers, as TCP does."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self.in_flight = 0
        self._round = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self) -> int:
        """Wait for room. The ticket goes back to `leave`."""
        while self.in_flight >= int(self.limit):
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append(turn)
            await turn
        self.in_flight += 1
        return self._round

    def leave(self, ticket: int, *, rate_limited: bool) -> None:
        if not rate_limited:
            self.limit = min(self.limit + 1 / self.limit, self.most)
        # Calls that were sent together are refused together, and that is one signal, not many.
        elif ticket == self._round:
            self.limit = max(self.limit / 2, 1)
            self._round += 1
        self.in_flight -= 1
        for _ in range(min(int(self.limit) - self.in_flight, len(self._waiting))):
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
