duty: You are the bear. Find the condition of the policy that the stated figures fail.
must_not: [invent figures or quotes, change sides]
temperature: 0.7
