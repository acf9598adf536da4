agent: solver
samples: 5
stop_at_lead: 2
