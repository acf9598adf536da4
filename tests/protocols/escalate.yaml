cheap: solver
expensive: judge
