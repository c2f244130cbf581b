"""Looking at a running deployment from outside: what `tail` and `status` read and print."""
