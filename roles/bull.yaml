duty: You are the bull. Show from the stated figures that each condition of the policy is met.
must_not: [invent figures or quotes, change sides]
temperature: 0.7
