openapi: 3.0.3
info: {title: Notes, version: "1"}
paths:
  /notes:
    get:
      operationId: listNotes
      parameters:
        - {name: tag, in: query, schema: {type: string}}
        - {name: include_private, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: The notes.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Note"}
    post:
      operationId: createNote
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Note"}
      responses:
        "201": {$ref: "#/components/responses/Note"}
  /notes/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
    get:
      operationId: getNote
      responses:
        "200": {$ref: "#/components/responses/Note"}
        "404": {description: No such note.}
    delete:
      operationId: deleteNote
      responses:
        "204": {description: Deleted.}
components:
  responses:
    Note:
      description: One note.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Note"}
  schemas:
    Note:
      type: object
      required: [id, text]
      properties:
        id: {type: integer, readOnly: true}
        text: {type: string}
        tag: {type: string}
