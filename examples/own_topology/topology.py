from mcp_lab import Ending, Episode


def escalate(episode: Episode) -> Ending:
    """Work alone, and hand a step to a fresh worker only when it goes wrong."""
    lead = episode.open("lead")
    for step in episode.plan.steps:
        unit = [step]
        stop = episode.work(lead, unit, patience=1)
        if stop and episode.tries_left(unit) and not lead.full:
            worker = episode.dispatch(lead, unit)
            stop = episode.work(worker, unit)
            episode.report(worker, lead, unit)
        if stop:
            return episode.finish(lead, stop)
    return episode.finish(lead)
