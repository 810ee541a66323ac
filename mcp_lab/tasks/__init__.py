"""Tasks as data, the plans made from them, and the grader."""
