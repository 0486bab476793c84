"""From a function's syntax tree to instructions over registers, which threads can run side by side."""
