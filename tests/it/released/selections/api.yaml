strait: 1
name: desk
spec:
  path: ../specs/api.yaml
  sha256: 215c1b2a9fd3c0b2662683569b28f8d05cf08958f7878477b1a21f6d4486dcc0
upstream:
  url: ${DESK_URL:-https://desk.test}
  auth:
    bearer: {env: DESK_TOKEN}
  bind:
    header.X-Tenant: caller.claims.tenant
    header.X-User: caller.subject
protect:
  - name: card_number
tools:
  read_ticket:
    operation: getTicket
    description: Read one ticket by its id.
    output: {fields: [title]}
    waive: {unchecked-record: The API checks X-Tenant on every route.}
  edit_ticket:
    operation: editTicket
    description: Close or reopen one ticket.
    risk: write_internal
    input:
      state:
    output: {fields: [serial]}
    waive: {unchecked-record: The API checks X-Tenant on every route.}
  open_ticket:
    operation: openTicket
    description: Open a new ticket, and book its cost.
    risk: write_external
    input:
      title: {maxLength: 80}
      cost: {required: true, minimum: 0, maximum: 100}
      pin: {sensitive: true}
    confirm:
      if: args.cost > 35
      summary: '"Books " + string(args.cost)'
    spend: {amount: args.cost, limit: 100/day}
    output: {fields: [serial]}
