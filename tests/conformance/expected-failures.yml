# Scenarios for features that the server does not advertise. Any other failure or warning fails the run,
# and so does an entry here that passes.
server:
  # Logging: the server writes to stderr, and sends no log messages.
  - logging-set-level
  - tools-call-with-logging
  # Completion: the one prompt takes free text.
  - completion-complete
  # Progress, which a server may always omit: every tool answers at once.
  - tools-call-with-progress
  # Subscriptions: a client reads the store when it needs to.
  - resources-subscribe
  - resources-unsubscribe
  # Sampling: no tool asks the client's model for anything.
  - tools-call-sampling
  # Elicitation: a deletion is confirmed with a token, which works with every client.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  # Input-required results, which carry sampling, elicitation and roots in 2026-07-28: none is ever returned.
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-non-tool-request
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
