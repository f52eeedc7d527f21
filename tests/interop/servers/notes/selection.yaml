# The tests fill in the hash. `deleteNote` and `include_private` are left out on purpose.
strait: 1
name: notes
spec:
  path: openapi.yaml
  sha256: "DOCUMENT_HASH"
upstream:
  url: ${NOTES_URL}
  auth:
    bearer: {env: NOTES_TOKEN}

tools:
  list_notes:
    operation: listNotes
    description: List the notes, oldest first.
    input:
      tag:

  get_note:
    operation: getNote
    description: Read one note.

  create_note:
    operation: createNote
    description: Write a new note.
    risk: write_internal
    input:
      text: {maxLength: 80}
      tag:
