"""Converters from the formats that people save to Markdown. The module named for a format has its `convert`."""
