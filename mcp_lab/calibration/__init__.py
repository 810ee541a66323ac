"""From agents' logs to a study: files -> episodes -> counts -> estimates -> a report and a study file."""
