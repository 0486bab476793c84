"""State machines: `reach`, and `prove` and `run` for them."""
