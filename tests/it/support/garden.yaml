# A small, ordinary API, for tests whose subject is not the document.
openapi: 3.0.3
info: {title: Garden, version: '1'}
paths:
  /beds:
    get:
      operationId: listBeds
      summary: List the beds
      parameters:
        - {name: soil, in: query, schema: {type: string, enum: [clay, sand]}}
        - {name: take, in: query, schema: {type: integer, minimum: 1, maximum: 100}}
        - {name: all_gardens, in: query, schema: {type: boolean}}
        - {name: Sudo, in: header, schema: {type: string}}
      responses:
        '200':
          description: The beds.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Bed'}}}}
    post:
      operationId: createBed
      summary: Dig a new bed
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Bed'}}}
      responses:
        '201': {$ref: '#/components/responses/Bed'}
  /beds/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getBed
      summary: Read one bed
      responses:
        '200': {$ref: '#/components/responses/Bed'}
    delete:
      operationId: deleteBed
      summary: Remove a bed
      responses:
        '204': {description: Gone.}
  /admin/keys:
    get:
      summary: List the keys to the shed
      responses:
        '200': {description: The keys.}
components:
  responses:
    Bed:
      description: The bed.
      content: {application/json: {schema: {$ref: '#/components/schemas/Bed'}}}
  schemas:
    Bed:
      type: object
      required: [label]
      properties:
        id: {type: string, readOnly: true}
        label: {type: string}
        rows: {type: integer, minimum: 1, maximum: 50}
        owner: {type: string}
