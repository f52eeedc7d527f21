# What the contract enforces. Most cases give one schema to the body field `v`. README.md gives the format.

- name: allOf keeps the tighter of each bound
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                allOf: [{type: number, minimum: 0, maximum: 10}, {type: integer, minimum: 3, maximum: 50}]
                description: Rows.
  calls:
    - {args: {v: 3}, sends: {target: /values, json: {v: 3}}}
    - {args: {v: 10}, sends: {target: /values, json: {v: 10}}}
    - {args: {v: 2}, refused: v}
    - {args: {v: 11}, refused: v}
    - {args: {v: 3.5}, refused: v}

- name: allOf keeps an exclusive bound over an equal inclusive one
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {allOf: [{type: number, maximum: 5}, {maximum: 5, exclusiveMaximum: true}]}
  calls:
    - {args: {v: 4.5}, sends: {target: /values, json: {v: 4.5}}}
    - {args: {v: 5}, refused: v}

- name: allOf intersects enums
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {allOf: [{type: string, enum: [a, b]}, {enum: [b, c]}]}
  calls:
    - {args: {v: b}, sends: {target: /values, json: {v: b}}}
    - {args: {v: a}, refused: v}
    - {args: {v: c}, refused: v}

- name: allOf keeps both patterns
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {allOf: [{type: string, pattern: ^a}, {pattern: z$}]}
  calls:
    - {args: {v: abz}, sends: {target: /values, json: {v: abz}}}
    - {args: {v: ab}, refused: v}
    - {args: {v: bz}, refused: v}

- name: allOf keeps both multiples
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {allOf: [{type: integer, multipleOf: 4}, {multipleOf: 6}]}
  calls:
    - {args: {v: 12}, sends: {target: /values, json: {v: 12}}}
    - {args: {v: 8}, refused: v}
    - {args: {v: 18}, refused: v}

- name: allOf merges a property that both parts describe
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                allOf:
                  - {type: object, properties: {name: {type: string, maxLength: 4}}}
                  - {required: [name], properties: {name: {minLength: 2}, kg: {type: integer}}}
  calls:
    - {args: {v: {name: abc, kg: 1}}, sends: {target: /values, json: {v: {name: abc, kg: 1}}}}
    - {args: {v: {name: a}}, refused: v}
    - {args: {v: {name: abcde}}, refused: v}
    - {args: {v: {kg: 1}}, refused: v}
    - {args: {v: {name: abc, more: 1}}, refused: v}

- name: a reference with siblings
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {$ref: '#/components/schemas/Rows', maximum: 5}
  root:
    components:
      schemas:
        Rows: {type: integer, minimum: 1, maximum: 100}
  calls:
    - {args: {v: 5}, sends: {target: /values, json: {v: 5}}}
    - {args: {v: 6}, refused: v}
    - {args: {v: 0}, refused: v}

- name: a reference with escapes
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {$ref: '#/components/schemas/a~1b~0c%20d'}
  root:
    components:
      schemas:
        a/b~c d: {type: integer}
  calls:
    - {args: {v: 1}, sends: {target: /values, json: {v: 1}}}
    - {args: {v: one}, refused: v}

- name: a reference into another schema
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {$ref: '#/components/schemas/Bed/properties/rows'}
  root:
    components:
      schemas:
        Bed: {properties: {rows: {type: integer, maximum: 9}}}
  calls:
    - {args: {v: 1}, sends: {target: /values, json: {v: 1}}}
    - {args: {v: 10}, refused: v}

- name: a reference that leads nowhere
  at: POST /values
  tool: {input: {v: null}}
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {$ref: '#/components/schemas/Gone'}
  diagnostic: unsupported

- name: recursion is enforced deeper than it is shown
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {$ref: '#/components/schemas/Link'}
  root:
    components:
      schemas:
        Link: {type: object, properties: {n: {type: integer}, next: {$ref: '#/components/schemas/Link'}}}
  calls:
    - {args: {v: {next: {next: {next: {next: {n: 1}}}}}}, sends: {target: /values, json: {v: {next: {next: {next: {next: {n: 1}}}}}}}}
    - {args: {v: {next: {next: {next: {next: {n: one}}}}}}, refused: v}
    - {args: {v: {next: {next: {next: {next: {admin: true}}}}}}, refused: v}

- name: null allowed by nullable
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: integer, nullable: true}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by nullable in a 3.1 document
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: integer, nullable: true}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by x-nullable
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: integer, x-nullable: true}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by a list of types
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: [integer, 'null']}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by anyOf
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {anyOf: [{type: integer}, {type: 'null'}]}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by oneOf
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {oneOf: [{type: 'null'}, {type: integer}]}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by an enum
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {enum: [1, null]}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null allowed by nullable beside allOf
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {nullable: true, allOf: [{type: integer}]}}
  calls:
    - {args: {v: [1, null]}, sends: {target: /values, json: {v: [1, null]}}}
    - {args: {v: [one]}, refused: v}

- name: null where nothing allows it
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: integer}}
  calls:
    - {args: {v: [1]}, sends: {target: /values, json: {v: [1]}}}
    - {args: {v: [1, null]}, refused: v}

- name: null for an optional field of an argument means absent
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: object, properties: {a: {type: integer}, b: {type: integer}}}
  calls:
    - {args: {v: {a: 1, b: null}}, sends: {target: /values, json: {v: {a: 1}}}}

- name: exclusive bounds as numbers in a 3.0 document
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  calls:
    - {args: {v: 0.5}, sends: {target: /values, json: {v: 0.5}}}
    - {args: {v: 0}, refused: v}
    - {args: {v: 1}, refused: v}

- name: exclusive bounds as flags in a 3.1 document
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: number, minimum: 0, exclusiveMinimum: false, maximum: 1, exclusiveMaximum: true}
  calls:
    - {args: {v: 0}, sends: {target: /values, json: {v: 0}}}
    - {args: {v: 1}, refused: v}

- name: const
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {const: leek}
  calls:
    - {args: {v: leek}, sends: {target: /values, json: {v: leek}}}
    - {args: {v: kale}, refused: v}

- name: an enum of numbers
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: integer, enum: [1, 2]}
  calls:
    - {args: {v: 2}, sends: {target: /values, json: {v: 2}}}
    - {args: {v: '1'}, sends: {target: /values, json: {v: 1}}}
    - {args: {v: 3}, refused: v}

- name: decimal multipleOf
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: number, multipleOf: 0.01}
  calls:
    - {args: {v: 0.07}, sends: {target: /values, json: {v: 0.07}}}
    - {args: {v: 19.99}, sends: {target: /values, json: {v: 19.99}}}
    - {args: {v: 1.1}, sends: {target: /values, json: {v: 1.1}}}
    - {args: {v: 4.35}, sends: {target: /values, json: {v: 4.35}}}
    - {args: {v: 0.075}, refused: v}

- name: a pattern with lookaround
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string, pattern: '^(?!admin)[a-z]+(?<!x)$'}
  calls:
    - {args: {v: fern}, sends: {target: /values, json: {v: fern}}}
    - {args: {v: admins}, refused: v}
    - {args: {v: box}, refused: v}

- name: a pattern that backtracks without end is stopped
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string, pattern: '^(?=a)(a+)+\1b$'}
  calls:
    - {args: {v: aab}, sends: {target: /values, json: {v: aab}}}
    - {args: {v: {$repeat: [a, 200]}}, refused: v}

- name: a pattern's end is the text's end, and its digits are ASCII
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string, pattern: '^\d+$'}
  calls:
    - {args: {v: '12'}, sends: {target: /values, json: {v: '12'}}}
    - {args: {v: "12\n"}, refused: v}
    - {args: {v: ١٢}, refused: v}

- name: length counts characters
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string, minLength: 2, maxLength: 2}
  calls:
    - {args: {v: 🌿é}, sends: {target: /values, json: {v: 🌿é}}}
    - {args: {v: 🌿}, refused: v}
    - {args: {v: abc}, refused: v}

- name: standard formats
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                type: object
                properties:
                  at: {type: string, format: date-time}
                  day: {type: string, format: date}
                  id: {type: string, format: uuid}
                  mail: {type: string, format: email}
  calls:
    - {args: {v: {at: '2026-03-01T10:00:00Z', day: '2026-03-01'}}, sends: {target: /values, json: {v: {at: '2026-03-01T10:00:00Z', day: '2026-03-01'}}}}
    - {args: {v: {id: 123e4567-e89b-12d3-a456-426614174000, mail: a@b.example}}, sends: {target: /values, json: {v: {id: 123e4567-e89b-12d3-a456-426614174000, mail: a@b.example}}}}
    - {args: {v: {at: yesterday}}, refused: v}
    - {args: {v: {day: '2026-02-30'}}, refused: v}
    - {args: {v: {id: '123'}}, refused: v}
    - {args: {v: {mail: nobody}}, refused: v}

- name: a format of the document's own is only a remark
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string, format: plant-code}
  calls:
    - {args: {v: anything}, sends: {target: /values, json: {v: anything}}}

- name: int32
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: integer, format: int32}
  calls:
    - {args: {v: 2147483647}, sends: {target: /values, json: {v: 2147483647}}}
    - {args: {v: 2147483648}, refused: v}

- name: bounds of a list
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: integer}, minItems: 1, maxItems: 2, uniqueItems: true}
  calls:
    - {args: {v: [1, 2]}, sends: {target: /values, json: {v: [1, 2]}}}
    - {args: {v: []}, refused: v}
    - {args: {v: [1, 2, 3]}, refused: v}
    - {args: {v: [1, 1]}, refused: v}

- name: a list that the document leaves unbounded
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: integer}}
  calls:
    - {args: {v: {$repeat: [1, 20]}}, sends: {target: /values, json: {v: {$repeat: [1, 20]}}}}
    - {args: {v: {$repeat: [1, 100000]}}, refused: v}

- name: a tuple
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, prefixItems: [{type: string}, {type: integer}], items: false}
  calls:
    - {args: {v: [a, 1]}, sends: {target: /values, json: {v: [a, 1]}}}
    - {args: {v: [1, a]}, refused: v}
    - {args: {v: [a, 1, 2]}, refused: v}

- name: an object that says nothing of other fields is closed
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: object, properties: {a: {type: integer}}}
  calls:
    - {args: {v: {a: 1}}, sends: {target: /values, json: {v: {a: 1}}}}
    - {args: {v: {a: 1, b: 2}}, refused: v}

- name: declared fields beside a map
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: object, properties: {name: {type: string}}, additionalProperties: {type: integer}}
  calls:
    - {args: {v: {name: a, kg: 2}}, sends: {target: /values, json: {v: {name: a, kg: 2}}}}
    - {args: {v: {kg: heavy}}, refused: v}

- name: patterned keys and their count
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: object, patternProperties: {^x-: {type: integer}}, additionalProperties: false, maxProperties: 1}
  calls:
    - {args: {v: {x-a: 1}}, sends: {target: /values, json: {v: {x-a: 1}}}}
    - {args: {v: {y: 1}}, refused: v}
    - {args: {v: {x-a: one}}, refused: v}
    - {args: {v: {x-a: 1, x-b: 2}}, refused: v}

- name: a read-only field cannot be set inside a list
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: object, required: [id], properties: {id: {type: string, readOnly: true}, n: {type: integer}}}}
  calls:
    - {args: {v: [{n: 1}]}, sends: {target: /values, json: {v: [{n: 1}]}}}
    - {args: {v: [{id: a, n: 1}]}, refused: v}

- name: a union of scalars leaves text as text
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {oneOf: [{type: integer, minimum: 1}, {type: string, maxLength: 3}]}
  calls:
    - {args: {v: 5}, sends: {target: /values, json: {v: 5}}}
    - {args: {v: '5'}, sends: {target: /values, json: {v: '5'}}}
    - {args: {v: 0}, refused: v}
    - {args: {v: abcd}, refused: v}
    - {args: {v: true}, refused: v}

- name: oneOf means exactly one
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {oneOf: [{type: integer, multipleOf: 2}, {type: integer, multipleOf: 3}]}
  calls:
    - {args: {v: 4}, sends: {target: /values, json: {v: 4}}}
    - {args: {v: 9}, sends: {target: /values, json: {v: 9}}}
    - {args: {v: 6}, refused: v}
    - {args: {v: 5}, refused: v}

- name: a union beside shared fields
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                type: object
                properties: {id: {type: integer}, name: {type: string}}
                oneOf: [{required: [id]}, {required: [name]}]
  calls:
    - {args: {v: {id: 1}}, sends: {target: /values, json: {v: {id: 1}}}}
    - {args: {v: {name: a}}, sends: {target: /values, json: {v: {name: a}}}}
    - {args: {v: {}}, refused: v}
    - {args: {v: {id: 1, name: a}}, refused: v}

- name: not
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string, not: {enum: [root]}}
  calls:
    - {args: {v: fern}, sends: {target: /values, json: {v: fern}}}
    - {args: {v: root}, refused: v}

- name: if and then
  at: POST /values
  version: 3.1.0
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                type: object
                properties: {kind: {type: string}, litres: {type: integer}}
                if: {required: [kind], properties: {kind: {const: water}}}
                then: {required: [litres]}
  calls:
    - {args: {v: {kind: prune}}, sends: {target: /values, json: {v: {kind: prune}}}}
    - {args: {v: {kind: water, litres: 1}}, sends: {target: /values, json: {v: {kind: water, litres: 1}}}}
    - {args: {v: {kind: water}}, refused: v}

- name: fields named like keywords
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v:
                type: object
                required: [required]
                properties:
                  type: {type: integer}
                  required: {type: boolean}
                  properties: {type: string}
                  nullable: {type: string}
                  example: {type: string}
                  x-note: {type: string}
                  $ref: {type: string}
  calls:
    - {args: {v: {type: 1, required: true, properties: a, nullable: b, example: c, x-note: d, $ref: e}}, sends: {target: /values, json: {v: {type: 1, required: true, properties: a, nullable: b, example: c, x-note: d, $ref: e}}}}
    - {args: {v: {type: 1}}, refused: v}
    - {args: {v: {type: one, required: true}}, refused: v}

- name: text is decoded only where it is exactly the JSON of the type
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: boolean}
  calls:
    - {args: {v: 'true'}, sends: {target: /values, json: {v: true}}}
    - {args: {v: 'yes'}, refused: v}
    - {args: {v: 'True'}, refused: v}
    - {args: {v: 1}, refused: v}

- name: a number is not taken for text
  at: POST /values
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: string}
  calls:
    - {args: {v: '5'}, sends: {target: /values, json: {v: '5'}}}
    - {args: {v: 5}, refused: v}

- name: the selection narrows the document
  at: POST /values
  tool: {input: {v: {maximum: 10}}}
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: integer, minimum: 1, maximum: 100}
  calls:
    - {args: {v: 10}, sends: {target: /values, json: {v: 10}}}
    - {args: {v: 11}, refused: v}
    - {args: {v: 0}, refused: v}

- name: the selection narrows the items of a list
  at: POST /values
  tool: {input: {v: {items: {enum: [a]}}}}
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: array, items: {type: string, enum: [a, b]}}
  calls:
    - {args: {v: [a]}, sends: {target: /values, json: {v: [a]}}}
    - {args: {v: [b]}, refused: v}

- name: the selection cannot widen the document
  at: POST /values
  tool: {input: {v: {maximum: 101}}}
  operation:
    requestBody:
      content:
        application/json:
          schema:
            properties:
              v: {type: integer, maximum: 100}
  diagnostic: wider-input

- name: a rule between fields holds when they are separate arguments
  at: POST /ranges
  version: 3.1.0
  operation:
    requestBody:
      required: true
      content:
        application/json:
          schema: {type: object, properties: {start: {type: integer}, end: {type: integer}}, dependentRequired: {start: [end]}}
  calls:
    - {args: {start: 1, end: 2}, sends: {target: /ranges, json: {start: 1, end: 2}}}
    - {args: {start: 1}, refused: end}

- name: the selection makes an input required
  at: GET /beds
  tool: {input: {label: {required: true}}}
  operation: {parameters: [{name: label, in: query, schema: {type: string}}]}
  calls:
    - {args: {label: a}, sends: {target: '/beds?label=a'}}
    - {args: {}, refused: label}
    - {args: {label: null}, refused: label}
