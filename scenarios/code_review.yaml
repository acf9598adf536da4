name: code_review
description: Small Python functions, scored by hidden tests. Does a team with a reviewer beat a vote of equal cost?
model: local:HuggingFaceTB/SmolLM2-1.7B-Instruct
dataset: {path: ../evals/datasets/code_review.jsonl}
answer: code
scorers: [tests]
limit: 4  # a quick slice; --limit 0 runs all 30 cases

# Short replies keep a small model on a CPU quick. Remove these for a model that gains from reasoning at length.
roles:
  coder: {omit: [reasoning], max_tokens: 512}
  researcher: {max_chars: 240}
  product_manager: {max_chars: 240}
  code_reviewer: {max_chars: 160, max_items: 1}
  tester: {max_chars: 160, max_items: 1}
  judge: {max_chars: 160}

configs:
  single: {protocol: single, agent: coder}
  vote: {protocol: vote, agent: coder, match_cost: review}
  review:
    protocol: pipeline
    steps:
      research:
        agent: researcher
        deliverable:
          approach: {description: how the function should work}
          edge_cases: {description: inputs that need care}
      code:
        agent: coder
        after: research
        check: {by: code_reviewer, score: 8, retries: 2}
  procedure:  # product, development, test
    protocol: pipeline
    steps:
      product:
        agent: product_manager
        deliverable:
          requirements: {description: each rule that the function must follow}
          example: {description: a call and what it returns}
      development:
        agent: coder
        after: product
        check: {by: tester, retries: 1}

default_config: review
