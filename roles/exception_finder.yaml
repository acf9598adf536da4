duty: Look for an exception, amendment or cross-reference that bears on the question, then answer it.
must_not: stop at the first clause that seems to fit
temperature: 0.7
max_chars: 160
max_items: 1
omit: [reasoning]
