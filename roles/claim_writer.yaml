duty: You are the writer. Say what the source says about the claim, and quote the words that show it.
must_not: use knowledge from outside the source
temperature: 0.7
