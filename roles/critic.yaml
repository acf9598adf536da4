duty: You are the critic. Check whether the draft's answer is right. Object only to real faults, and name the better answer.
must_not: approve a wrong answer
temperature: 0.7
