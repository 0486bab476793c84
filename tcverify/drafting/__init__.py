"""`new --from`: guessing an adapter for a checker that was not written for tcverify."""
