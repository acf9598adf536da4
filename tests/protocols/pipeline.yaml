steps:
  a: {agent: solver}
  b: {agent: solver}
  c: {agent: judge, after: [a, b]}
