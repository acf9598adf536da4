name: study_contractnli
description: Five statements on each of 20 real NDAs (ContractNLI). Does a critic beat a vote of equal cost?
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
dataset: {path: ../../data/contractnli/dev.json, format: contractnli, per_group: 5}
answer: choice
scorers: [exact, evidence]
repeats: 1
limit: 100

roles:
  solver: {max_chars: 160, max_items: 1, omit: [reasoning, confidence]}
  critic: {max_chars: 280, max_items: 1, omit: [quotes], cross_checks: true, temperature: 0.3}
  judge: {max_chars: 280}

configs:
  single: {protocol: single, agent: solver}
  vote: {protocol: vote, agent: solver, match_cost: critique}
  critique:
    protocol: critique
    generator: solver
    critic: critic
    judge: judge
    max_rounds: 1
    stop: [approved, no_change]
