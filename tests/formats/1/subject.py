import json

import fairtrial


def read(text, careful=False):
    order, total = text.split()[1::2]
    answer = {"order": order, "total": total if careful or "." in total else "0"}
    return fairtrial.Answer(json.dumps(answer), tokens=100, cost_usd=0.01)


def follow(text, skills, seed):
    return f"{'yes' if any('Add the lines' in skill['body'] for skill in skills) else 'no'} {seed}"


def judge(question):
    verdict = "pass" if "Reply:\nyes" in question else "fail"
    return json.dumps({"verdicts": [{"id": 1, "reason": "scripted", "verdict": verdict}]})
