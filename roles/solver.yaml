duty: Answer the question. Rely on the material where there is any.
must_not: invent facts
temperature: 0.7
