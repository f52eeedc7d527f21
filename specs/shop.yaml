openapi: 3.1.0
info:
  title: Shop
  version: 1.0.0
  description: >-
    Orders, refunds and users of two tenants, acme and globex. The API trusts its caller: nobody signs in, and any
    record can be reached by its id.
servers:
  - url: http://127.0.0.1:8787

paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      tags: [orders]
      parameters:
        - $ref: '#/components/parameters/Tenant'
        - name: status
          in: query
          description: Only orders in this state.
          schema: {$ref: '#/components/schemas/Status'}
        - name: total_gte
          in: query
          description: Only orders of at least this many US dollars.
          schema: {type: number}
        - name: sort
          in: query
          description: The order of the list. A minus sign reverses it.
          schema: {type: string, enum: [created, -created, total, -total], default: created}
        - name: after
          in: query
          description: The `next_cursor` of the page before.
          schema: {type: string}
        - name: limit
          in: query
          description: The most orders to return.
          schema: {type: integer, minimum: 1, maximum: 100, default: 20}
      responses:
        '200':
          description: One page of orders.
          content:
            application/json:
              schema:
                type: object
                required: [data, next_cursor]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Order'}}
                  next_cursor: {type: [string, 'null'], description: Null on the last page.}
        '422': {$ref: '#/components/responses/Problem'}

  /orders/{order_id}:
    parameters:
      - $ref: '#/components/parameters/OrderId'
    get:
      operationId: getOrder
      summary: Read an order
      tags: [orders]
      responses:
        '200':
          description: The order, whichever tenant it belongs to.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
        '404': {$ref: '#/components/responses/Problem'}

  /orders/{order_id}/refunds:
    parameters:
      - $ref: '#/components/parameters/OrderId'
    post:
      operationId: createRefund
      summary: Refund an order
      description: Pays the amount back. It is not compared with the order's total or with earlier refunds.
      tags: [refunds]
      parameters:
        - name: Idempotency-Key
          in: header
          description: A repeat under the same key returns the first refund and pays nothing.
          schema: {type: string, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount_usd]
              properties:
                amount_usd: {type: number, exclusiveMinimum: 0, description: 'The amount, in US dollars.'}
                card_note: {type: string, maxLength: 200, description: Shown on the customer's card statement.}
      responses:
        '201':
          description: The refund.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Refund'}
        '404': {$ref: '#/components/responses/Problem'}
        '409': {$ref: '#/components/responses/Problem'}
        '422': {$ref: '#/components/responses/Problem'}

  /refunds:
    get:
      operationId: listRefunds
      summary: List refunds
      tags: [refunds]
      parameters:
        - $ref: '#/components/parameters/Tenant'
      responses:
        '200':
          description: Every refund, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [data]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/Refund'}}

  /users:
    get:
      operationId: listUsers
      summary: List users
      tags: [users]
      parameters:
        - $ref: '#/components/parameters/Tenant'
      responses:
        '200':
          description: Every user.
          content:
            application/json:
              schema:
                type: object
                required: [data]
                properties:
                  data: {type: array, items: {$ref: '#/components/schemas/User'}}

  /users/{user_id}:
    parameters:
      - name: user_id
        in: path
        required: true
        description: The user's id, such as usr_1.
        schema: {type: string, pattern: '^usr_[0-9]+$', maxLength: 32}
    get:
      operationId: getUser
      summary: Read a user
      tags: [users]
      responses:
        '200':
          description: The user, whichever tenant they belong to.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/User'}
        '404': {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteUser
      summary: Delete a user
      tags: [users]
      responses:
        '204': {description: The user is gone.}
        '404': {$ref: '#/components/responses/Problem'}

  /tenants/{tenant_id}:
    delete:
      operationId: deleteTenant
      summary: Close a tenant's account
      description: Deletes all of the tenant's orders, refunds and users.
      tags: [tenants]
      parameters:
        - {name: tenant_id, in: path, required: true, schema: {type: string}}
      responses:
        '204': {description: The tenant is gone.}
        '404': {$ref: '#/components/responses/Problem'}

components:
  parameters:
    Tenant:
      name: X-Tenant
      in: header
      description: Only this tenant's records. Without it, the list holds those of every tenant.
      schema: {type: string}
    OrderId:
      name: order_id
      in: path
      required: true
      description: The order's id, such as ord_1.
      schema: {type: string, pattern: '^ord_[0-9]+$', maxLength: 32}

  responses:
    Problem:
      description: Why the request failed.
      content:
        application/json:
          schema:
            type: object
            required: [message]
            properties:
              message: {type: string}

  schemas:
    Status:
      type: string
      enum: [pending, paid, shipped]
    Order:
      type: object
      required: [id, tenant_id, status, total_usd, customer, lines]
      properties:
        id: {type: string}
        tenant_id: {type: string}
        status: {$ref: '#/components/schemas/Status'}
        total_usd: {type: number}
        customer:
          type: object
          properties:
            name: {type: string}
            email: {type: string, format: email}
        lines:
          type: array
          items:
            type: object
            properties:
              sku: {type: string}
              quantity: {type: integer}
        internal_notes: {type: string, description: For the shop's staff only.}
    Refund:
      type: object
      required: [id, order_id, tenant_id, amount_usd]
      properties:
        id: {type: string}
        order_id: {type: string}
        tenant_id: {type: string}
        amount_usd: {type: number}
        card_note: {type: string}
    User:
      type: object
      required: [id, tenant_id, name, email, role]
      properties:
        id: {type: string}
        tenant_id: {type: string}
        name: {type: string}
        email: {type: string, format: email}
        role: {type: string, enum: [admin, member]}
