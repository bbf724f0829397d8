"""What the tasks share that write text token by token with a decoder."""
