# A help desk, for tests whose subject is writing.
openapi: 3.0.3
info: {title: Desk, version: '1'}
paths:
  /tickets:
    post:
      operationId: openTicket
      requestBody: {$ref: '#/components/requestBodies/Ticket'}
      responses:
        '200': {$ref: '#/components/responses/Ticket'}
  /tickets/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getTicket
      responses:
        '200': {$ref: '#/components/responses/Ticket'}
    patch:
      operationId: editTicket
      requestBody: {$ref: '#/components/requestBodies/Ticket'}
      responses:
        '200': {$ref: '#/components/responses/Ticket'}
    delete:
      operationId: deleteTicket
      responses:
        '204': {description: Gone.}
components:
  requestBodies:
    Ticket:
      required: true
      content:
        application/json:
          schema:
            type: object
            properties:
              title: {type: string}
              state: {type: string, enum: [open, closed]}
              cost: {type: number}
              pin: {type: string, maxLength: 12}
              labels: {type: object, additionalProperties: {type: number}}
  responses:
    Ticket:
      description: The ticket.
      content:
        application/json:
          schema:
            type: object
            properties:
              serial: {type: integer}
              title: {type: string}
              locked: {type: boolean}
