claim: Reading with care finds more order totals.
cases: cases.jsonl
subject: {type: python, function: "subject.py:read"}
arms:
  baseline: {}
  candidate: {params: {careful: true}}
graders: [{type: json}]
repeats: 2
seed: 1
concurrency: 1
budget_usd: 0.1
