duty: You are the critic. Check the draft against the facts.
must_not: approve a wrong answer
temperature: 0.7
