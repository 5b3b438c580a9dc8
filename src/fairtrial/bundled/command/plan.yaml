# Name one capability that this trial can show to hold or fail.
claim: Dropping punctuation gives more correct page slugs.

# One case a line: id, input, expected. Paths start from this file's folder.
cases: cases.jsonl

# The command gets each case's input on stdin and prints its answer.
subject:
  type: command

# Each arm overrides keys of the subject. Change one thing at a time.
arms:
  baseline:
    run: tr 'A-Z ' 'a-z-'
  candidate:
    run: tr -cd 'A-Za-z0-9 ' | tr -s ' ' | tr 'A-Z ' 'a-z-'

# Also: contains, regex, number, json, python.
graders:
  - type: exact

# These commands always answer alike. Remove the line for a subject that samples.
deterministic: true

# repeats: 3       # fresh calls for each case and arm
# timeout: 60      # seconds; a command that takes longer fails the case
