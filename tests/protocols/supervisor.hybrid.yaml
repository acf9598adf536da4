workers:
  team:
    protocol: network
    agents: {a: solver, b: solver}
    ttl: 1
max_subtasks: 2
max_exchanges: 1
