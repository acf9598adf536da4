generator: solver
critic: critic
judge: judge
max_rounds: 2
