"""Answering one question: a scheduler, the engines that it races, and the checks on what they claim."""
