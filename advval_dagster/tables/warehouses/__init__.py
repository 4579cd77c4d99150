"""Tables that answer in their own database or cluster, so that only samples travel."""
