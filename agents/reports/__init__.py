"""What the benchmark's and the tournament's reports share. In each form, a user's text stays text."""
