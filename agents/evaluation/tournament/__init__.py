"""Round robins, behind `scat tournament`. docs/tournaments.md is the manual."""
