duty: You are the judge. Weigh the turns and decide.
must_not: trust an unverified quote
temperature: 0.3
