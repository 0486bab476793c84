"""Typing rules learnt from accepted runs, and programs generated from them. All is guesswork: the checker decides."""
