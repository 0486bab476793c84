"""The likely cause of a finding, and searches that go on past causes that are known."""
