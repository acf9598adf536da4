duty: You are the critic. Say what the facts are, and check the draft against them.
must_not: approve a wrong answer
temperature: 0.7
