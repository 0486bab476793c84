"""Bounding the search of a production checker by a count, so that a slow machine finds the same as a fast one."""

from tcverify.checkers.campaigning import Campaign


def stop_trials_after(monkeypatch, programs):
    """Give the search no timeout. What it has found by then is still shrunk and confirmed."""
    search = Campaign.search
    monkeypatch.setattr(Campaign, "search", lambda self, _: search(self, lambda: self.lanes.checked < programs))
