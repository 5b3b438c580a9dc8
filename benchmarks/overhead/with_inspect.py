"""The same calls through inspect-ai."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

url, calls = sys.argv[1], int(sys.argv[2])
samples = [Sample(input=f"Question {number}?", target="yes") for number in range(calls)]
task = Task(dataset=samples, solver=[system_message("Answer."), generate()], scorer=match())
(log,) = eval(task, model="openai-api/local/instant", model_base_url=url, max_connections=32, display="none")
assert log.status == "success", log.error
assert log.results.completed_samples == calls
