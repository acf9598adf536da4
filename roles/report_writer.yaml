duty: You are the writer. Write the report that the question asks for, in full sentences, and name the source files.
must_not: state a number that no source gave
temperature: 0.7
