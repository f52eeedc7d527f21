openapi: 3.1.0
info: {title: Things, version: '1'}
paths:
  /things:
    get:
      operationId: list
      parameters:
        - {name: repo, in: query, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: start, in: query, schema: {type: integer}}
        - {name: take, in: query, schema: {type: integer}}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items: {type: array, items: {$ref: '#/components/schemas/Thing'}}
                  next: {type: integer}
                  total: {type: integer}
  /search:
    post:
      operationId: search
      requestBody:
        required: true
        content: {application/json: {schema: {oneOf: [{$ref: '#/components/schemas/Cat'}, {$ref: '#/components/schemas/Dog'}]}}}
      responses: {'200': {$ref: '#/components/responses/Thing'}}
  /things/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: read
      responses: {'200': {$ref: '#/components/responses/Thing'}}
    post: &change
      operationId: change
      parameters:
        - {name: force, in: query, schema: {type: boolean}}
        - {name: X-Token, in: header, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount]
              properties:
                amount: {type: number}
                note: {type: string}
                loose: {type: [string, integer]}
                tags: {type: array, items: {type: string}}
                meta: {type: object, additionalProperties: {type: string}}
                origin: {type: object, additionalProperties: {type: string}}
      responses: {'200': {$ref: '#/components/responses/Thing'}}
  /others/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: readOther
      responses: {'200': {$ref: '#/components/responses/Thing'}}
    post: {<<: *change, operationId: changeOther}
  /admin:
    delete: {responses: {'204': {description: Gone.}}}
components:
  responses:
    Thing:
      description: The thing.
      content: {application/json: {schema: {$ref: '#/components/schemas/Thing'}}}
  schemas:
    Thing:
      type: object
      properties:
        id: {type: string}
        team: {type: string}
        parent: {type: object, properties: {id: {type: string}, team: {type: string}}}
    Cat: {type: object, required: [kind], properties: {kind: {type: string, enum: [cat]}, lives: {type: integer}}}
    Dog: {type: object, required: [kind], properties: {kind: {type: string, enum: [dog]}, bones: {type: integer}}}
