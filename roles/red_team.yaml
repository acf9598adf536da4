duty: You are the red team. Find how the function breaks the promise in its docstring, and an input that shows it.
must_not: report a flaw that the code does not have
temperature: 0.7
