duty: Answer the question.
must_not: invent facts
temperature: 0.7
