name: investment
description: Invest or pass, by stated figures and a stated policy. Does bull against bear beat a vote of equal cost?
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
dataset: {path: ../evals/datasets/investment.jsonl}
answer: choice
scorers: [exact]
limit: 5  # a quick slice; --limit 0 runs all 32 cases

# Short replies keep a small model on a CPU quick. Remove these for a model that gains from reasoning at length.
roles:
  investor: {max_chars: 200, omit: [quotes]}
  bull: {max_chars: 160, max_items: 1}
  bear: {max_chars: 160, max_items: 1}

configs:
  single: {protocol: single, agent: investor}
  vote: {protocol: vote, agent: investor, match_cost: debate}
  debate:
    protocol: debate
    sides: {invest: bull, pass: bear}
    judge: {role: investor, temperature: 0.3}
    max_rounds: 2

default_config: debate
