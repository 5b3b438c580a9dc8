# 24 skills and 96 requests, all model-written and model-labelled.
claim: The shortened descriptions still send each request to the right skill.
cases: cases.jsonl
subject:
  type: router
arms:
  baseline: {skills: full.jsonl}
  candidate: {skills: short.jsonl}
seed: 1
