"""Where data comes from and goes, and how that changed over time."""
