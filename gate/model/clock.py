"""The length of a day, and the form in which gate writes a time."""

import datetime

DAY_SECONDS = 86_400
DAY_MILLISECONDS = 1000 * DAY_SECONDS


def utc(seconds: float) -> str:
    """Format seconds since the epoch as ISO 8601, such as 2026-01-31T09:30:00Z."""
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
