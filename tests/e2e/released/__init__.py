"""The promise: what worked with the released commit works with today's binary."""
