agents:
  a: solver
  b: solver
  c: {role: critic, recipients: [a, b]}
topics: {review: [b, c]}
ttl: 2
