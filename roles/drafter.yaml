duty: You are the drafter. Write the clause in full as your answer, with every agreed figure, period and condition.
must_not: add terms that were not agreed
temperature: 0.7
