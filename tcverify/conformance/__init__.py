"""`suite`: test programs with a reference's answers, saved so that a checker can be tried without the reference."""
