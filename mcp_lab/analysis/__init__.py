"""From episodes to estimates, tables, plots and claims."""
