# Name one capability that this trial can show to hold or fail.
claim: Reading the last number on a receipt finds more totals than reading the first.

# One case a line: id, input, expected. Paths start from this file's folder.
cases: cases.jsonl

# What is tried. The function gets each case's input, and never its key.
subject:
  type: python
  function: subject.py:read_total

# Each arm overrides keys of the subject. Change one thing at a time.
arms:
  baseline: {params: {position: first}}
  candidate: {params: {position: last}}

# Also: exact, contains, regex, json, python.
graders:
  - type: number

# This function always answers alike. Remove the line for a subject that samples.
deterministic: true

# repeats: 3       # fresh calls for each case and arm
# margin: 0.05     # a change of under 5 points counts as none
# budget_usd: 5    # stop here; the run can be resumed
