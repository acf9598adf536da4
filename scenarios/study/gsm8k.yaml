name: study_gsm8k
description: 100 GSM8K problems. Does a roundtable beat a vote of equal cost?
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
dataset: {path: ../../data/gsm8k/test.jsonl, format: gsm8k}
answer: number
scorers: [number]
repeats: 1
limit: 100

roles:
  solver:
    duty: Solve the problem in one paragraph, showing each calculation.
    max_chars: 1000
    omit: [confidence]

configs:
  single: {protocol: single, agent: solver}
  vote: {protocol: vote, agent: solver, match_cost: roundtable}
  roundtable: {protocol: roundtable, agents: [solver, solver, solver], max_rounds: 1}
