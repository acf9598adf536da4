duty: You are the blue team. Repair the function so that it does all that its docstring says. Write the whole function.
must_not: change its name or signature
temperature: 0.7
