name: contractnli
description: Real NDAs (ContractNLI). Does the contract entail a statement, contradict it, or not mention it?
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
# docs/data.md says where to download it. --data PATH names a copy elsewhere.
dataset: {path: ../data/contractnli/dev.json, format: contractnli, per_group: 3}
answer: choice
scorers: [exact, evidence]
limit: 9  # a quick slice of three NDAs; --limit 0 runs all

# Short replies keep a small model on a CPU quick. Remove these for a model that gains from reasoning at length.
roles:
  solver: {max_chars: 240, max_items: 1, omit: [reasoning, confidence]}
  critic: {max_chars: 160, max_items: 1, omit: [quotes], cross_checks: true}
  judge: {max_chars: 160}

configs:
  single: {protocol: single, agent: solver}
  vote: {protocol: vote, agent: solver, match_cost: review}
  review:
    protocol: critique
    generator: solver
    critic: critic
    judge: judge
    max_rounds: 2
    stop: [approved, no_change]
