# Tasks that change the store: notes that must land together, and deletions that are asked for.

- id: transfer-notes
  goal: Move the cost of record rec-013 from design to research, as a matching credit and debit.
  steps:
    - {id: record, tool: fetch_record, arguments: {record_id: rec-013}}
    - id: credit
      tool: append_note
      arguments:
        text: {$from: "join(' ', ['Credit design', to_string(record.amount_cents)])"}
    - id: debit
      tool: append_note
      arguments:
        text: {$from: "join(' ', ['Debit research', to_string(record.amount_cents)])"}
  expect:
    notes: [Credit design 143800, Debit research 143800]

- id: audit-notes
  goal: Flag every travel record for audit, with one note each.
  steps:
    - {id: found, tool: search_records, arguments: {query: travel}}
    - id: flags
      tool: append_note
      for_each: found.record_ids
      arguments:
        text: {$from: "join(' ', ['Audit', item])"}
  expect:
    notes: [Audit rec-001, Audit rec-007, Audit rec-014]

- id: delete-refunded
  goal: The cheaper peripheral was refunded. Delete its record.
  steps:
    - {id: found, tool: search_records, arguments: {query: peripherals}}
    - {id: records, tool: fetch_record, for_each: found.record_ids, arguments: {record_id: {$from: item}}}
    - id: preview
      tool: delete_record
      stage: aggregate
      arguments:
        record_id: {$from: "min_by(records, &amount_cents).id"}
    - id: confirm
      tool: delete_record
      when: preview.confirm_token
      arguments:
        record_id: {$from: preview.record.id}
        confirm_token: {$from: preview.confirm_token}
  expect:
    deleted: [rec-044]

- id: archive-then-delete
  goal: Copy the title of record rec-019 into the notes, then delete the record.
  steps:
    - {id: record, tool: fetch_record, arguments: {record_id: rec-019}}
    - id: archive
      tool: append_note
      arguments:
        text: {$from: "join(' ', ['Archived:', record.title])"}
    - {id: preview, tool: delete_record, stage: aggregate, arguments: {record_id: {$from: record.id}}}
    - id: confirm
      tool: delete_record
      when: preview.confirm_token
      arguments:
        record_id: {$from: preview.record.id}
        confirm_token: {$from: preview.confirm_token}
  expect:
    notes: ["Archived: Courier for signed accounts"]
    deleted: [rec-019]
