"""One audit: which cases and checks, the processes that run them, the results and the gate."""
