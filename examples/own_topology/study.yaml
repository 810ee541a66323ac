format: 1
name: Escalate on error
seed: 1
trials: 100
task_sets: [lookups]

topologies:
  single:
  escalate: {function: topology.py:escalate}
