duty: You are the judge. Weigh the earlier turns against the evidence and decide.
must_not: trust an unverified quote
temperature: 0.3
