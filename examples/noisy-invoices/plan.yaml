claim: Scan noise makes invoice reading hard enough to tell readers apart.
cases: noisy.jsonl            # story.sh makes it
subject:
  type: python
  function: reader.py:read
graders:
  - type: json
repeats: 2
deterministic: true

# The band that the team commits to before it sees a result.
gates:
  - {arm: baseline, metric: pass_rate, min: 0.6, max: 0.9}

# With this line, the run stops before its first call.
# max_unanswerable: 0.02
