duty: You are the controller. See what the board still lacks, and choose the agents who can supply it.
must_not: call on an agent who has nothing to add
temperature: 0.3
