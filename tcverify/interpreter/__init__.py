"""An interpreter that runs Python on every program in a bound at once."""
