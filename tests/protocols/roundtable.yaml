agents: [solver, solver, solver]
topology: ring
max_rounds: 1
