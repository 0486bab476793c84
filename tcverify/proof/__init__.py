"""Soundness for programs of every size, by induction on their structure."""
