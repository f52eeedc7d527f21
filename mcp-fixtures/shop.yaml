# Cases for selections/shop.yaml, in the format of docs/testing.md. `strait test` gives them these answers, and
# `cargo test` runs them against the demo shop itself.

- name: orders come newest first, with the chosen fields only
  tool: list_orders
  claims: {tenant: acme}
  args: {status: paid, min_total: 300}
  answer:
    json:
      data:
        - {id: ord_19, status: paid, total_usd: 334, customer: {name: Goro Sato}, notes: Staff only}
        - {id: ord_13, status: paid, total_usd: 315, customer: {name: Farah Aziz}}
        - {id: ord_7, status: paid, total_usd: 350, customer: {name: Emil Novak}}
  sends: {method: GET, target: '/orders?status=paid&total_gte=300&sort=-created&limit=20', headers: {x-tenant: acme}}
  data:
    - {id: ord_19, status: paid, total_usd: 334, customer_name: Goro Sato}
    - {id: ord_13, status: paid, total_usd: 315, customer_name: Farah Aziz}
    - {id: ord_7, status: paid, total_usd: 350, customer_name: Emil Novak}
  lacks: Staff only

- name: the fixed order cannot be changed
  tool: list_orders
  args: {sort: total}
  refused: sort

- name: a status that the shop does not have
  tool: list_orders
  args: {status: lost}
  refused: status

- name: a total below the selection's bound
  tool: list_orders
  args: {min_total: -1}
  refused: min_total

- name: an order comes without the customer's address
  tool: get_order
  claims: {tenant: acme}
  args: {order_id: ord_1}
  answer: &order
    json:
      id: ord_1
      tenant_id: acme
      status: paid
      total_usd: 240
      customer: {name: Dana Weiss, email: dana@mail.example}
      lines: [{sku: KETTLE, quantity: 2}, {sku: MUG, quantity: 4}]
  sends: {method: GET, target: /orders/ord_1}
  data:
    id: ord_1
    status: paid
    total_usd: 240
    customer_name: Dana Weiss
    lines: [{sku: KETTLE, quantity: 2}, {sku: MUG, quantity: 4}]
  lacks: mail.example

- name: another tenant's order
  tool: get_order
  claims: {tenant: globex}
  args: {order_id: ord_1}
  answer: *order
  sends: {method: GET, target: /orders/ord_1}
  error: not_found

- name: an order that does not exist
  tool: get_order
  args: {order_id: ord_999}
  answer: {status: 404}
  sends: {method: GET, target: /orders/ord_999}
  error: not_found

- name: an id cannot lead to another route
  tool: get_order
  args: {order_id: ../users/usr_1}
  refused: order_id

- name: a refund
  tool: refund_order
  scopes: ['refunds:write']
  args: {order_id: ord_1, amount_usd: 20.5, card_note: Chipped mug}
  answer: {status: 201, json: {id: ref_1, order_id: ord_1, amount_usd: 20.5, card_note: Chipped mug}}
  looks_up: [GET /orders/ord_1]
  sends: {method: POST, target: /orders/ord_1/refunds, json: {amount_usd: 20.5, card_note: Chipped mug}}
  data: {id: ref_1, order_id: ord_1, amount_usd: 20.5}

- name: a refund above the selection's limit
  tool: refund_order
  scopes: ['refunds:write']
  args: {order_id: ord_1, amount_usd: 500.01}
  refused: amount_usd

- name: a refund above the order's total
  tool: refund_order
  scopes: ['refunds:write']
  claims: {tenant: acme}
  args: {order_id: ord_1, amount_usd: 240.5}
  lookups: {order: *order}
  looks_up: [GET /orders/ord_1]
  error: policy_denied

- name: a card number in a note
  tool: refund_order
  scopes: ['refunds:write']
  args: {order_id: ord_1, amount_usd: 20, card_note: 4242 4242 4242 4242}
  error: policy_denied

- name: refunds need their scope
  tool: refund_order
  scopes: ['users:admin']
  args: {order_id: ord_1, amount_usd: 20}
  hidden: true

- name: an ordinary caller cannot find delete_user
  tool: delete_user
  args: {user_id: usr_2}
  hidden: true

- name: an administrator's deletion waits for confirmation
  tool: delete_user
  scopes: ['users:admin']
  args: {user_id: usr_2}
  looks_up: [GET /users/usr_2]
  error: confirmation_required

- name: another tenant's user is not even offered for deletion
  tool: delete_user
  scopes: ['users:admin']
  claims: {tenant: globex}
  args: {user_id: usr_1}
  lookups:
    user: {json: {id: usr_1, tenant_id: acme, name: Dana Weiss}}
  looks_up: [GET /users/usr_1]
  error: not_found

- name: a large refund waits for confirmation
  tool: refund_order
  scopes: ['refunds:write']
  args: {order_id: ord_1, amount_usd: 101}
  looks_up: [GET /orders/ord_1]
  error: confirmation_required
