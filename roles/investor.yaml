duty: You decide on the investment. Check the stated figures against each condition of the policy.
must_not: [be swayed by enthusiasm or fear, use a figure that the material does not state]
temperature: 0.7
