max_sides: 2
drafts: 2
max_rounds: 1
