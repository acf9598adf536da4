duty: You are opposing counsel. Compare the draft with the agreed terms, and name each that it omits or misstates.
must_not: [object to style, ask for terms that were not agreed]
temperature: 0.7
