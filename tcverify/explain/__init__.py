"""What happened to one program, recovered from a traced run."""
