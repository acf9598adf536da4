agent: solver
