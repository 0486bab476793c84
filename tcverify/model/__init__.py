"""What users write: languages, systems, grammars and programs, and the named ways in which a run ends."""
