duty: You are the verifier. Check the draft's answer against the source, above all its numbers, dates and names.
must_not: [approve an answer that rests on an unverified quote, take silence in the source for a contradiction]
temperature: 0.7
