"""Spans and spellings of time."""

import datetime

DAY_SECONDS = 86_400
DAY = 1000 * DAY_SECONDS  # the quality store counts in milliseconds


def utc(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
