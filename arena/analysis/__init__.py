"""From saved trials to an answer: summaries, comparisons, the gate and baselines. No model is needed."""
