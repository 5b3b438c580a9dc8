claim: Reading with care finds more order totals.
cases: cases.jsonl
subject: {type: python, function: "subject.py:read"}
arms:
  baseline: {}
  candidate: {params: {careful: true}}
graders: [{type: json}]
gates: [{arm: baseline, min: 0.6}]
repeats: 2
seed: 1
