entries: {facts: list, days: number}
agents:
  reader: {role: solver, writes: facts}
  counter: {role: solver, reads: facts, writes: days}
max_rounds: 2
