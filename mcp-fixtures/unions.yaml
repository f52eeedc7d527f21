# tests/it/dialects.rs repeats each call as a strict dialect spells it, with nulls and JSON text.

- name: a branch of only nullable stands for null
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {type: object, properties: {size: {type: integer}}}
                  - {nullable: true}
  calls:
    - {args: {v: {size: 1}}, sends: {target: /values, json: {v: {size: 1}}}}
    - {args: {v: {other: 1}}, refused: v}
    - {args: {v: 5}, refused: v}

- name: a free-form field of one branch, beside a free-form branch
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {type: object}
                  - {properties: {meta: {type: object}, note: {type: string}}}
  calls:
    - {args: {v: {meta: {a: 1}}}, sends: {target: /values, json: {v: {meta: {a: 1}}}}}
    - {args: {v: {note: a}}, sends: {target: /values, json: {v: {note: a}}}}
    - {args: {v: {other: {note: null}}}, sends: {target: /values, json: {v: {other: {note: null}}}}}
    - {args: {v: {note: null, other: 1}}, sends: {target: /values, json: {v: {note: null, other: 1}}}}

- name: a free-form field of one branch, beside a branch that lacks a field
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {properties: {meta: {type: string}, id: {type: integer}}, required: [id]}
                  - {properties: {meta: {type: object}}}
  calls:
    - {args: {v: {meta: {a: 1}}}, sends: {target: /values, json: {v: {meta: {a: 1}}}}}
    - {args: {v: {meta: '{"a":1}', id: 1}}, sends: {target: /values, json: {v: {meta: '{"a":1}', id: 1}}}}

- name: branches that differ only further down
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {properties: {in: {properties: {a: {type: string}, b: {type: string}}}}}
                  - {properties: {in: {properties: {c: {type: object}, d: {type: string}}}}}
  calls:
    - {args: {v: {in: {a: x}}}, sends: {target: /values, json: {v: {in: {a: x}}}}}
    - {args: {v: {in: {c: {e: 1}}}}, sends: {target: /values, json: {v: {in: {c: {e: 1}}}}}}
    - {args: {v: {in: {a: x, d: y}}}, refused: v}

- name: a required field that may be null does not count against its branch
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {properties: {a: {type: string}, b: {type: string}}}
                  - {properties: {a: {type: string, nullable: true}, b: {type: object}}, required: [a]}
  calls:
    - {args: {v: {a: null, b: {c: 1}}}, sends: {target: /values, json: {v: {a: null, b: {c: 1}}}}}

- name: lists of different objects
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {type: array, items: {properties: {a: {type: string}, b: {type: string}}}}
                  - {type: array, items: {properties: {c: {type: object}, d: {type: string}}}}
  calls:
    - {args: {v: [{a: x}]}, sends: {target: /values, json: {v: [{a: x}]}}}
    - {args: {v: [{c: {e: 1}}, {d: y}]}, sends: {target: /values, json: {v: [{c: {e: 1}}, {d: y}]}}}

- name: a list of free-form objects, beside a list of texts
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                anyOf:
                  - {type: array, items: {type: object}}
                  - {type: array, items: {type: string}}
  calls:
    - {args: {v: [{a: 1}]}, sends: {target: /values, json: {v: [{a: 1}]}}}
    - {args: {v: ['{"a":1}']}, sends: {target: /values, json: {v: ['{"a":1}']}}}
    - {args: {v: [plain]}, sends: {target: /values, json: {v: [plain]}}}
