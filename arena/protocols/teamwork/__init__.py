"""The parts that the pipeline, supervisor, blackboard and network protocols are built from."""
