agents: [solver, judge]
samples: 2
tie: judge
