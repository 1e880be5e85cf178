"""Plumbing that knows nothing of Scat: files, seeds, interrupts, jobs and a user's imports."""
