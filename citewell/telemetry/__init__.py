"""OpenTelemetry traces of questions."""
