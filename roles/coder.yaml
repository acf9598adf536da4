duty: You are the coder. Write the whole function, so that it follows every rule that was asked for.
must_not: leave out the `def` line
temperature: 0.7
