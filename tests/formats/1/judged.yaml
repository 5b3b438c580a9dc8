claim: The skill gets order totals right.
cases: cases.jsonl
subject: {type: python, function: "subject.py:follow"}
arms:
  baseline: {}
  candidate: {skills: skill}
judge: {type: python, function: "subject.py:judge"}
graders: [{type: judge, rubric: The reply agrees.}]
extractive: false
ablate: true
twin: false
margin: 0.2
repeats: 2
seed: 1
