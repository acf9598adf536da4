workers: {reader: solver, checker: critic}
max_subtasks: 2
max_exchanges: 2
