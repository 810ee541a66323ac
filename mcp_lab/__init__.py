"""How often each agent topology fails, and at what cost."""
