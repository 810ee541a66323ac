# The six reference tasks: search, fetch each hit, then total those chosen by a field that only a fetch reveals.

- id: sales-travel
  goal: What did the sales team spend on travel?
  steps:
    - {id: found, tool: search_records, arguments: {query: travel}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: summary
      tool: summarise_amounts
      arguments:
        record_ids: {$from: "records[?owner == 'sales'].id"}
  answer: summary.total_cents
  expect: {answer: 66370}

- id: platform-hardware
  goal: What did the platform team spend on hardware?
  steps:
    - {id: found, tool: search_records, arguments: {query: hardware}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: summary
      tool: summarise_amounts
      arguments:
        record_ids: {$from: "records[?owner == 'platform'].id"}
  answer: summary.total_cents
  expect: {answer: 277320}

- id: large-software
  goal: What do the software purchases over $800 come to?
  steps:
    - {id: found, tool: search_records, arguments: {query: software}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: summary
      tool: summarise_amounts
      arguments:
        record_ids: {$from: "records[?amount_cents > `80000`].id"}
  answer: summary.total_cents
  expect: {answer: 578400}

- id: atlas-hosting
  goal: What did hosting cost for project atlas?
  steps:
    - {id: found, tool: search_records, arguments: {query: hosting}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: summary
      tool: summarise_amounts
      arguments:
        record_ids: {$from: "records[?tags && contains(tags, 'atlas')].id"}
  answer: summary.total_cents
  expect: {answer: 514765}

- id: finance-insurance
  goal: What did the finance team spend on insurance?
  steps:
    - {id: found, tool: search_records, arguments: {query: insurance}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: summary
      tool: summarise_amounts
      arguments:
        record_ids: {$from: "records[?owner == 'finance'].id"}
  answer: summary.total_cents
  expect: {answer: 310000}

- id: small-legal
  goal: What do the legal costs under $2,000 come to?
  steps:
    - {id: found, tool: search_records, arguments: {query: legal}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: summary
      tool: summarise_amounts
      arguments:
        record_ids: {$from: "records[?amount_cents < `200000`].id"}
  answer: summary.total_cents
  expect: {answer: 203000}
