"""Running users' code: loading it, worker processes, counting its fuel and putting its state back."""
