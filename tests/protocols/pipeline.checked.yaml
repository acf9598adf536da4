steps:
  notes:
    agent: solver
    deliverable: {quotes: list, open points: list, risk: [low, high], days: {type: number, description: of notice}}
    check: {by: critic, retries: 1}
  decide:
    agent: solver
    after: notes
    check: {by: critic, score: 8, retries: 1}
