"""The smallest results of each tool that `compare` reads."""

import copy


def outcomes(report):
    return [(row.status, row.score) for row in report.attempts]


def sample(id, value, **more):
    return {"id": id, "epoch": 1, "input": f"question {id}", "scores": {"match": {"value": value}}, **more}


INSPECT = {
    "status": "success",
    "eval": {"task": "t", "model": "m", "dataset": {"sample_ids": [1, 2, 3, 4, 5, 6]}, "config": {}},
    "results": {"scores": [{"name": "match", "metrics": {"accuracy": {"value": 0.5}}}]},
    "samples": [
        sample(1, "C"),
        sample(2, "P"),
        sample(3, None, scores=None, error={"message": "429"}),
        sample(4, "I", limit={"type": "time"}),
        sample(5, float("nan")),
    ],
}
PROMPTFOO = {
    "version": 3,
    "stats": {"successes": 1, "failures": 1, "errors": 1},
    "results": [
        {
            "prompt": {"label": "p"},
            "provider": {"id": "m"},
            "vars": {"q": q},
            "success": not reason,
            "score": score,
            "failureReason": reason,
            "error": "no" if reason else None,
        }
        for q, reason, score in (("a", 0, 1), ("b", 1, 0.5), ("c", 2, 0))
    ],
}
PLUGIN_EVAL = {
    "schemaVersion": 1,
    "cases": [
        {
            "name": "commit",
            "arms": {
                "with": [
                    {
                        "score": 0.75,
                        "costUsd": 0.1,
                        "graders": [
                            {"name": "a", "passed": True, "weight": 3},
                            {"name": "b", "passed": False, "weight": 1},
                            {"name": "fired", "passed": True, "scored": False},
                        ],
                    },
                    {"score": 1, "error": "timed out after 300s"},
                    {"score": 0, "error": "429 rate limit"},
                    {"score": 1, "skippedPaidGraders": True},
                ],
                "without": [{"score": 0}],
            },
        }
    ],
}
HYPERFINE = {
    "results": [
        {
            "command": name,
            "mean": base + 0.1,
            "times": [base, base + 0.1, base + 0.2],
            "exit_codes": [0, 0, 0],
        }
        for name, base in (("a", 1), ("b", 2))
    ]
}
TRIGGERS = {
    "skill_name": "pdf",
    "results": [
        {"query": "merge", "should_trigger": True, "triggers": 2, "runs": 3},
        {"query": "sing", "should_trigger": False, "triggers": 0, "runs": 3},
    ],
}
BENCHMARK = {
    "metadata": {"runs_per_configuration": 1},
    "runs": [
        {
            "eval_id": 1,
            "configuration": arm,
            "result": {"pass_rate": 0.5},
            "expectations": [{"passed": True}, {"passed": False}],
        }
        for arm in ("with_skill", "without_skill")
    ],
    "run_summary": {"with_skill": {"pass_rate": {"mean": 0.5}}},
}
PYTEST = {
    "machine_info": {},
    "benchmarks": [{"name": "t", "stats": {"rounds": 2, "mean": 1.5, "data": [1, 2]}}],
}


def trial(task, reward, exception=None):
    return {
        "task_name": f"org/{task}",
        "trial_name": f"{task}__x",
        "agent_info": {"name": "agent", "model_info": {"name": "m"}},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        "exception_info": exception and {"exception_type": exception},
    }


HARBOR = {
    "n_total_trials": 2,
    "stats": {
        "evals": {
            "agent__m__set": {
                "metrics": [{"mean": 0.5}],
                "reward_stats": {"reward": {"1.0": ["a__1"], "0.0": ["b__2"]}},
            }
        }
    },
}


def changed(document, path, value):
    parent = result = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return result
