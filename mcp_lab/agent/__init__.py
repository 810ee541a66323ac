"""The agent: a scripted policy in a ReAct loop, its contexts, and the ledger of what it spends."""
