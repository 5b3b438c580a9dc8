"""The same calls through pydantic-evals, with the openai client as its task."""

import sys

from openai import AsyncOpenAI
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

url, calls = sys.argv[1], int(sys.argv[2])
client = AsyncOpenAI(base_url=url, api_key="made-up")


async def answer(question):
    messages = [{"role": "system", "content": "Answer."}, {"role": "user", "content": question}]
    return (
        (await client.chat.completions.create(model="instant", messages=messages)).choices[0].message.content
    )


cases = [
    Case(name=str(number), inputs=f"Question {number}?", expected_output="yes") for number in range(calls)
]
report = Dataset(name="overhead", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(
    answer, max_concurrency=32, progress=False
)
assert len(report.cases) == calls
print(report.averages())
