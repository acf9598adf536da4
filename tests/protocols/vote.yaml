agent: solver
samples: 4
