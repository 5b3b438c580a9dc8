"""What each tool's format allows, beyond the public samples."""

import copy
import json
import random
import struct
import zipfile
import zlib

import pytest
import zstandard
from support import codes

from fairtrial import FairtrialError, compare, format_report


@pytest.fixture
def save(tmp_path):
    def write(document, name="results.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = document if name.endswith(".jsonl") else [document]
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return write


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


def test_inspect_keeps_errors_limits_and_gaps_apart(save):
    report = compare(save(INSPECT))
    assert outcomes(report) == [
        ("ok", 1),
        ("ok", 0.5),
        ("error", None),
        ("failed", 0),
        ("ok", None),
        ("error", None),
    ]


def test_inspect_scorers_can_be_chosen(save):
    path = save(INSPECT | {"samples": [sample(1, {"style": "yes", "facts": 0.25})]})
    assert (compare(path).arms[0].mean, compare(path, metric="facts").arms[0].mean) == (1, 0.25)


def test_folders_of_inspect_logs_pair_by_task_and_sample(save):
    for run, grade in (("old", "I"), ("new", "C")):
        for task in ("sums", "facts"):
            log = {"status": "success", "eval": {"task": task, "model": "m"}, "samples": [sample(1, grade)]}
            folder = save(log, f"{run}/{task}.json").parent
    report = compare(folder.with_name("old"), folder)
    votes = {"old": [0], "new": [1]}
    assert {case.id: case.votes for case in report.cases} == {"facts/1": votes, "sums/1": votes}


def test_an_unfinished_zstd_archive_is_read(tmp_path):
    path = tmp_path / "log.eval"
    members = {
        "_journal/start.json": {"eval": {"task": "t", "model": "m"}},
        "samples/1_epoch_1.json": sample(1, "C"),
    }
    plain = [json.dumps(member).encode() for member in members.values()]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in zip(members, plain, strict=True):
            archive.writestr(name, zstandard.compress(data[:9]) + zstandard.compress(data[9:]))
    # zipfile cannot write this method, so the directory's method, checksum and size are set afterwards.
    raw, at = bytearray(path.read_bytes()), 0
    for data in plain:
        at = raw.index(b"PK\x01\x02", at + 1)
        for offset, layout, value in ((10, "<H", 93), (16, "<I", zlib.crc32(data)), (24, "<I", len(data))):
            struct.pack_into(layout, raw, at + offset, value)
    path.write_bytes(raw)
    report = compare(path)
    assert outcomes(report) == [("ok", 1)] and "incomplete-run" in codes(report)
    path.write_bytes(raw[:-40])
    with pytest.raises(FairtrialError, match="cut off"):
        compare(path)


def test_promptfoo_tells_a_failed_assertion_from_an_error(save):
    assert outcomes(compare(save(PROMPTFOO))) == [("ok", 1), ("ok", 0), ("error", None)]
    assert compare(save(PROMPTFOO["results"], "rows.jsonl"), metric="score").arms[0].mean == 0.75
    cached = [PROMPTFOO["results"][0] | {"response": {"cached": True}}] * 2
    assert "identical-repeats" in codes(compare(save(cached, "rows.jsonl")))


def test_plugin_eval_scores_come_from_the_graders(save):
    report = compare(save(PLUGIN_EVAL, "run/aggregate-result.json").parent)
    assert [arm.name for arm in report.arms] == ["without", "with"]
    assert outcomes(report)[1:] == [("ok", 0.75), ("failed", 0), ("error", None), ("ok", None)]


def test_a_harbor_job_counts_timeouts_and_not_outages(save):
    trials = [trial("a", 1), trial("a", None, "AgentTimeoutError"), trial("b", 0, "ApiRateLimitError")]
    paths = [save(document, f"job/{n}/result.json") for n, document in enumerate(trials)]
    job = save({"n_total_trials": 3, "stats": {}}, "job/result.json")
    for report in (compare(job), compare(job.parent), compare(*paths)):
        assert outcomes(report) == [("ok", 1), ("failed", 0), ("error", None)]
        assert report.cases[0].votes == {"agent/m": [1, 0]}


def test_lm_eval_filters_are_not_repeats_and_tasks_join(save):
    for task in ("sums", "facts"):
        rows = [
            {"doc_id": 0, "doc": {"q": task}, "resps": [], "filter": name, "metrics": ["acc"], "acc": value}
            for name, value in (("strict", 0), ("loose", 1))
        ]
        folder = save(rows, f"out/samples_{task}_2025-01-01T00-00-00.1.jsonl").parent
    assert [(arm.attempts, arm.mean) for arm in compare(folder).arms] == [(2, 0)]
    assert compare(folder, metric="loose").arms[0].mean == 1


def test_trigger_counts_become_votes(save):
    assert [list(case.votes.values()) for case in compare(save(TRIGGERS)).cases] == [[[1, 1, 0]], [[1, 1, 1]]]


def test_two_timings_of_one_suite_are_two_arms(save):
    report = compare(save(HYPERFINE, "old.json"), save(HYPERFINE, "new.json"))
    assert ([a.name for a in report.arms], [c.id for c in report.plan.cases]) == (["old", "new"], ["a", "b"])
    with pytest.raises(FairtrialError, match="one kind"):
        compare(save(HYPERFINE, "old.json"), save(TRIGGERS))


@pytest.mark.parametrize(
    ("document", "path", "lie"),
    [
        (INSPECT, ("results", "scores", 0, "metrics", "accuracy", "value"), 0.9),
        (PROMPTFOO, ("stats", "successes"), 3),
        (HYPERFINE, ("results", 0, "mean"), 0.5),
        (PYTEST, ("benchmarks", 0, "stats", "rounds"), 50),
        (BENCHMARK, ("metadata", "runs_per_configuration"), 3),
        (BENCHMARK, ("runs", 0, "result", "pass_rate"), 1.0),
        (HARBOR, ("stats", "evals", "agent__m__set", "metrics", 0, "mean"), 0.0),
    ],
)
def test_a_false_summary_is_reported_and_changes_no_figure(save, document, path, lie):
    honest, lying = compare(save(document)), compare(save(changed(document, path, lie)))
    assert "summary-mismatch" in codes(lying) and "summary-mismatch" not in codes(honest)
    assert lying.arms == honest.arms


def changed(document, path, value):
    parent = result = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return result


def paths_in(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


@pytest.mark.parametrize(
    "document",
    [INSPECT, PROMPTFOO, PLUGIN_EVAL, HYPERFINE, TRIGGERS, BENCHMARK, PYTEST, HARBOR, trial("a", 1)],
)
def test_a_damaged_file_gives_a_report_or_a_message(save, document):
    rng, refused = random.Random(7), 0
    for _ in range(40):
        value = rng.choice([None, "", "x\ud800", -1, 0, 1e308, float("nan"), [], {}, [1], True])
        try:
            report = compare(save(changed(document, rng.choice(list(paths_in(document))), value)))
        except FairtrialError:
            refused += 1
        else:
            rows = json.loads(format_report(report, "json"))["attempts"]
            assert rows and all(0 <= (row["score"] or 0) <= 1 for row in rows)
    assert 0 < refused < 40
