"""The planner, writer and reviewer: local and model-backed."""
