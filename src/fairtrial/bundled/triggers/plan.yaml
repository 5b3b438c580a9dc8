# Name one capability that this trial can show to hold or fail.
claim: The shorter descriptions still send each request to the right skill.

# One request a line, with the skill it is about and whether that skill should trigger.
cases: cases.jsonl

# The router needs no key, and stands in for your agent. For a real model, write
# type: openai or type: anthropic, and a model.
subject:
  type: router

# skills is a skill folder, a folder of skills, git:REF:PATH, or a list like these.
arms:
  baseline: {skills: before.jsonl}
  candidate: {skills: after.jsonl}

# repeats: 3         # fresh choices for each request and arm
# allow_damage: 0    # how many broken requests you would accept
