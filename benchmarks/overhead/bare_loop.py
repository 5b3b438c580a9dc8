"""The least that any tool must do: make the calls and save each result."""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url, calls):
    numbers = iter(range(calls))

    async def work(session, results):
        for number in numbers:
            messages = [
                {"role": "system", "content": "Answer."},
                {"role": "user", "content": f"Question {number}?"},
            ]
            async with session.post(
                f"{url}/chat/completions", json={"model": "instant", "messages": messages}
            ) as reply:
                answer = (await reply.json())["choices"][0]["message"]["content"]
            results.write(json.dumps({"case": number, "output": answer, "passed": answer == "yes"}) + "\n")
            results.flush()

    with Path("results.jsonl").open("w") as results:
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(work(session, results) for _ in range(32)))


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
