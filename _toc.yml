format: jb-book
root: book/index
parts:
  - caption: The instrument
    chapters:
      - file: notebooks/model
      - file: notebooks/server
      - file: notebooks/validation
  - caption: Results
    chapters:
      - file: notebooks/headline
      - file: notebooks/sweep
  - caption: Deciding
    chapters:
      - file: notebooks/verdict
      - file: book/limitations
  - caption: Manual
    chapters:
      - file: book/manual/server
      - file: book/provenance
