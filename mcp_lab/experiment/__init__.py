"""The study: reading it, running it, and storing its episodes."""
