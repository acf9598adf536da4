duty: You are the judge. Say what the facts are, and decide.
must_not: trust an unverified quote
temperature: 0.3
