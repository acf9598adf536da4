name: study_contract_review
description: All 168 contract review cases. Does a critic or a debate beat a vote of equal cost?
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
dataset: {path: ../../evals/datasets/contracts.jsonl}
answer: choice
scorers: [exact, evidence]
repeats: 1
seed: 11

roles:
  solver: {max_chars: 80, max_items: 1, omit: [reasoning, confidence]}
  critic: {max_chars: 130, max_items: 1, omit: [quotes], cross_checks: true, temperature: 0.3}
  advocate: {max_chars: 130, max_items: 1}
  judge: {max_chars: 130}

configs:
  single: {protocol: single, agent: solver}
  vote_as_critique: {protocol: vote, agent: solver, match_cost: critique}
  critique: &critique
    protocol: critique
    generator: solver
    critic: critic
    judge: judge
    max_rounds: 1
    stop: [approved, no_change]
  vote_as_debate: {protocol: vote, agent: solver, match_cost: debate}
  debate: {protocol: debate, max_rounds: 1}  # an advocate for each of the four choices
  escalate: {protocol: escalate, cheap: solver, expensive: *critique, check_quotes: false}
  pipeline:
    protocol: pipeline
    steps:  # two independent readings, which a judge reconciles
      first: {agent: solver}
      second: {agent: solver}
      reconcile: {agent: {role: judge, omit: [reasoning, quotes, confidence]}, after: [first, second]}
