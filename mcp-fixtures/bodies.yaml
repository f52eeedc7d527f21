# Request bodies of each media type and shape. README.md gives the format.

- name: a vendor's JSON type
  at: POST /beds
  operation: {requestBody: {required: true, content: {application/vnd.garden+json: {schema: {type: object, properties: {label: {type: string}}}}}}}
  calls:
    - {args: {label: é"\}, sends: {target: /beds, json: {label: é"\}, headers: {content-type: application/vnd.garden+json}}}

- name: any media type means JSON
  at: POST /beds
  operation: {requestBody: {required: true, content: {'*/*': {schema: {type: object, properties: {label: {type: string}}}}}}}
  calls:
    - {args: {label: a}, sends: {target: /beds, json: {label: a}, headers: {content-type: application/json}}}

- name: JSON comes first among several types
  at: POST /beds
  operation: &several
    requestBody:
      required: true
      content:
        application/xml: {schema: &bed {type: object, properties: {label: {type: string}}}}
        application/x-www-form-urlencoded: {schema: *bed}
        application/json: {schema: *bed}
  calls:
    - {args: {label: a}, sends: {target: /beds, json: {label: a}, headers: {content-type: application/json}}}

- name: a fixed Content-Type picks among them
  at: POST /beds
  tool: {fixed: {header.Content-Type: application/x-www-form-urlencoded}}
  operation: *several
  calls:
    - {args: {label: a}, sends: {target: /beds, form: label=a, headers: {content-type: application/x-www-form-urlencoded}}}

- name: an object that can only be sent as XML
  at: POST /beds
  operation: {requestBody: {required: true, content: {application/xml: {schema: *bed}}}}
  diagnostic: unsupported

- name: an optional body
  at: POST /beds/water
  operation:
    requestBody:
      content: {application/json: {schema: {type: object, required: [litres], properties: {litres: {type: integer}, note: {type: string}}}}}
  calls:
    - {args: {}, sends: {target: /beds/water, headers: {content-type: null}}}
    - {args: {litres: 2}, sends: {target: /beds/water, json: {litres: 2}}}
    - {args: {note: dry}, refused: litres}

- name: a POST with no body states its length
  at: POST /beds/water
  operation: {}
  calls:
    - {args: {}, sends: {target: /beds/water, headers: {content-length: '0'}}}

- name: a body on a DELETE
  at: DELETE /beds
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {ids: {type: array, items: {type: integer}}}}}}}}
  calls:
    - {args: {ids: [1, 2]}, sends: {target: /beds, json: {ids: [1, 2]}}}

- name: a map as the body
  at: PUT /stock
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: {type: integer}}}}}}
  calls:
    - {args: {body: {leek: 3, a.b/c: 0}}, sends: {target: /stock, json: {leek: 3, a.b/c: 0}}}
    - {args: {body: {leek: many}}, refused: body}

- name: a free-form object as the body
  at: PUT /settings
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object}}}}}
  calls:
    - {args: {body: {a: {b: [1, null, '2']}}}, sends: {target: /settings, json: {a: {b: [1, null, '2']}}}}
    - {args: {body: {a: {$repeat: [a, 2000000]}}}, refused: body}

- name: text as a JSON body
  at: PUT /motto
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: string}}}}}
  calls:
    - {args: {body: grow}, sends: {target: /motto, text: '"grow"'}}

- name: a JSON Patch
  at: PATCH /beds
  operation:
    requestBody:
      required: true
      content:
        application/json-patch+json:
          schema: {type: array, items: {type: object, required: [op, path], properties: {op: {enum: [add, remove]}, path: {type: string}}}}
  calls:
    - args: {body: [{op: remove, path: /label}]}
      sends: {target: /beds, json: [{op: remove, path: /label}], headers: {content-type: application/json-patch+json}}
    - {args: {body: [{op: move, path: /label}]}, refused: body}

- name: a union as the body
  at: POST /jobs
  operation: &job
    requestBody:
      required: true
      content:
        application/json:
          schema:
            oneOf: [{$ref: '#/components/schemas/Water'}, {$ref: '#/components/schemas/Prune'}]
            discriminator: {propertyName: task}
  root: &jobs
    components:
      schemas:
        Water: {type: object, required: [task, litres], properties: {task: {type: string}, litres: {type: integer}}}
        Prune: {type: object, required: [task, height_cm], properties: {task: {type: string}, height_cm: {type: integer}}}
  calls:
    - {args: {body: {task: Prune, height_cm: 40}}, sends: {target: /jobs, json: {task: Prune, height_cm: 40}}}
    - {args: {body: {task: Water, height_cm: 40}}, refused: body}
    - {args: {body: {task: Water, litres: 1, height_cm: 40}}, refused: body}

- name: a variant with no mapping is named after its schema
  at: POST /jobs
  tool: {variant: Prune}
  operation: *job
  root: *jobs
  calls:
    - {args: {height_cm: 40}, sends: {target: /jobs, json: {task: Prune, height_cm: 40}}}
    - {args: {height_cm: 40, task: Water}, refused: task}

- name: a variant that the union does not have
  at: POST /jobs
  tool: {variant: Mow}
  operation: *job
  root: *jobs
  diagnostic: unknown-variant

- name: naming a child opens its object
  at: POST /orders
  tool:
    other_inputs: hide
    input: {city: {from: body.address.city}}
    fixed: {body.address.country: NL, 'body.labels."a.b/c"': x, body.coupon: null}
  operation:
    requestBody:
      required: true
      content:
        application/json:
          schema:
            type: object
            properties:
              address: {type: object, properties: {city: {type: string}, country: {type: string}, vip: {type: boolean}}}
              labels: {type: object, additionalProperties: {type: string}}
              coupon: {type: string, nullable: true}
  calls:
    - {args: {city: Delft}, sends: {target: /orders, json: {address: {city: Delft, country: NL}, labels: {a.b/c: x}, coupon: null}}}
    - {args: {address: {vip: true}}, refused: address}
    - {args: {vip: true}, refused: vip}

- name: a place inside a list
  at: POST /orders
  tool: {input: {sku: {from: body.lines.0.sku}}, fixed: {body.lines.0.quantity: 1}}
  operation:
    requestBody:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [lines]
            properties:
              lines: {type: array, items: {type: object, required: [sku, quantity], properties: {sku: {type: string}, quantity: {type: integer}}}}
  calls:
    - {args: {sku: P9}, sends: {target: /orders, json: {lines: [{sku: P9, quantity: 1}]}}}

- name: only exposed, optional, nullable fields can be cleared
  at: PUT /plants
  tool: {other_inputs: hide, input: {bench: null, note: null}}
  operation:
    requestBody:
      required: true
      content:
        application/json:
          schema:
            type: object
            properties: {bench: {type: string, nullable: true}, note: {type: string}, owner: {type: string, nullable: true}}
  calls:
    - {args: {note: a, clear_fields: [bench]}, sends: {target: /plants, json: {note: a, bench: null}}}
    - {args: {clear_fields: [note]}, refused: clear_fields}
    - {args: {clear_fields: [owner]}, refused: clear_fields}
    - {args: {bench: b2, clear_fields: [bench]}, refused: bench}

- name: a field named like Strait's own argument
  at: PATCH /plants
  operation:
    requestBody:
      required: true
      content: {application/json: {schema: {type: object, properties: {clear_fields: {type: boolean}, bench: {type: string, nullable: true}}}}}
  calls:
    - {args: {body_clear_fields: true, clear_fields: [bench]}, sends: {target: /plants, json: {clear_fields: true, bench: null}}}

- name: a required field may be null where the document says so
  at: POST /plants
  operation:
    requestBody:
      required: true
      content: {application/json: {schema: {type: object, required: [bench, name], properties: {bench: {type: string, nullable: true}, name: {type: string}}}}}
  calls:
    - {args: {name: fern, bench: null}, sends: {target: /plants, json: {name: fern, bench: null}}}
    - {args: {name: null, bench: b1}, refused: name}

- name: a nested form
  at: POST /charges
  operation:
    requestBody:
      required: true
      content:
        application/x-www-form-urlencoded:
          encoding: {card: {style: deepObject, explode: true}, lines: {style: deepObject, explode: true}}
          schema:
            type: object
            properties:
              card: {type: object, properties: {holder: {type: object, properties: {name: {type: string}}}, live: {type: boolean}}}
              lines: {type: array, items: {type: object, properties: {sku: {type: string}}}}
  calls:
    - args: {card: {holder: {name: A+B}, live: false}, lines: [{sku: P1}, {sku: P2}]}
      sends: {target: /charges, form: 'card[holder][name]=A%2BB&card[live]=false&lines[0][sku]=P1&lines[1][sku]=P2'}

- name: a form's own encodings
  at: POST /charges
  operation:
    requestBody:
      required: true
      content:
        application/x-www-form-urlencoded:
          encoding: {tags: {explode: false}, extra: {contentType: application/json}}
          schema:
            type: object
            properties:
              tags: {type: array, items: {type: string}}
              extra: {type: object, properties: {n: {type: integer}}}
  calls:
    - {args: {tags: [a, b], extra: {n: 1}}, sends: {target: /charges, form: 'tags=a,b&extra={"n":1}'}}

- name: Swagger's form fields
  at: POST /quotes
  version: '2.0'
  operation:
    parameters:
      - {name: item, in: formData, required: true, type: string}
      - {name: size, in: formData, type: array, items: {type: integer}}
      - {name: lot, in: formData, type: array, items: {type: integer}, collectionFormat: multi}
  calls:
    - args: {item: pot, size: [2, 5], lot: [1, 2]}
      sends: {target: /quotes, form: 'item=pot&size=2,5&lot=1&lot=2', headers: {content-type: application/x-www-form-urlencoded}}
    - {args: {}, refused: item}

- name: Swagger's file upload
  at: POST /photos
  version: '2.0'
  operation:
    consumes: [multipart/form-data]
    parameters:
      - {name: caption, in: formData, type: string}
      - {name: file, in: formData, required: true, type: file}
  calls:
    - {args: {caption: fern, file: AP8NCg==}, sends: {target: /photos, parts: {caption: fern, file: {base64: AP8NCg==, file: true}}}}

- name: multipart with lists, an object and a typed file
  at: POST /photos
  operation:
    requestBody:
      required: true
      content:
        multipart/form-data:
          encoding: {cover: {contentType: image/png}}
          schema:
            type: object
            properties:
              tags: {type: array, items: {type: string}}
              width: {type: integer}
              spot: {type: object, properties: {x: {type: integer}}}
              cover: {type: string, format: binary}
              pages: {type: array, items: {type: string, format: binary}}
  calls:
    - args: {tags: [a, "b\r\n--\r\n"], width: 640, spot: {x: 1}, cover: AP8=, pages: [YQ==, Yg==]}
      sends:
        target: /photos
        parts:
          tags: [a, "b\r\n--\r\n"]
          width: {text: '640', file: false}
          spot: {json: {x: 1}, type: application/json}
          cover: {base64: AP8=, type: image/png, file: true}
          pages: [{text: a, file: true}, {text: b, file: true}]
    - {args: {cover: not base64!}, refused: cover}

- name: a file written the 3.1 way
  at: POST /photos
  version: 3.1.0
  operation:
    requestBody:
      required: true
      content:
        multipart/form-data:
          schema: {type: object, required: [file], properties: {file: {type: string, contentMediaType: application/octet-stream}}}
  calls:
    - {args: {file: AP8=}, sends: {target: /photos, parts: {file: {base64: AP8=, file: true}}}}

- name: a text body
  at: POST /render
  operation: {requestBody: {required: true, content: {text/markdown: {schema: {type: string, maxLength: 20}}}}}
  calls:
    - {args: {body: "# Fern\n\"é\""}, sends: {target: /render, text: "# Fern\n\"é\""}}
    - {args: {body: {$repeat: [a, 21]}}, refused: body}

- name: a binary body
  at: PUT /scan
  operation: {requestBody: {required: true, content: {application/octet-stream: {schema: {type: string, format: binary}}}}}
  calls:
    - {args: {body: AP8NCg==}, sends: {target: /scan, base64: AP8NCg==, headers: {content-type: application/octet-stream}}}
    - {args: {body: not base64!}, refused: body}

- name: a binary body with no schema
  at: PUT /scan
  version: 3.1.0
  operation: {requestBody: {required: true, content: {image/png: {}}}}
  calls:
    - {args: {body: AP8=}, sends: {target: /scan, base64: AP8=, headers: {content-type: image/png}}}

- name: base64 inside JSON stays base64
  at: POST /files
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {content: {type: string, format: byte}}}}}}}
  calls:
    - {args: {content: AP8=}, sends: {target: /files, json: {content: AP8=}}}

- name: integers in a body keep their digits
  at: POST /lots
  operation:
    requestBody:
      required: true
      content: {application/json: {schema: {type: object, properties: {ids: {type: array, items: {type: integer, format: int64}}}}}}
  calls:
    - {args: {ids: ['9007199254740993', 5.0]}, sends: {target: /lots, text: '{"ids":[9007199254740993,5]}'}}
    - {args: {ids: ['9223372036854775808']}, refused: ids}

- name: a constant wins over a map body
  at: PUT /settings
  tool: {fixed: {body.tenant: acme}, input: {theme: {from: body.theme, type: string}}}
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object}}}}}
  calls:
    - {args: {theme: dark}, sends: {target: /settings, json: {tenant: acme, theme: dark}}}
    - {args: {body: {tenant: globex}}, refused: body}

- name: a map in a form cannot pose as another field
  at: POST /charges
  tool: {fixed: {body.tenant: acme}}
  operation:
    requestBody:
      required: true
      content:
        application/x-www-form-urlencoded:
          encoding: {extra: {style: form, explode: true}}
          schema: {type: object, properties: {tenant: {type: string}, extra: {type: object, additionalProperties: {type: string}}}}
  calls:
    - {args: {extra: {tenant: globex}}, refused: extra}

- name: a key of a multipart map cannot break its part's header
  at: POST /photos
  operation: {requestBody: {required: true, content: {multipart/form-data: {schema: {type: object, additionalProperties: {type: string}}}}}}
  calls:
    - {args: {body: {"a\"\r\nX: 1": b}}, refused: body}

- name: a fixed null leaves a field out of a form
  at: POST /quotes
  tool: {fixed: {body.legacy: null}}
  operation:
    requestBody:
      required: true
      content: {application/x-www-form-urlencoded: {schema: {type: object, required: [legacy], properties: {legacy: {type: string}, item: {type: string}}}}}
  calls:
    - {args: {item: pot}, sends: {target: /quotes, form: item=pot}}

- name: a text body in the charset that its type names
  at: POST /render
  operation: {requestBody: {required: true, content: {'text/plain; charset=iso-8859-1': {schema: {type: string}}}}}
  calls:
    - {args: {body: café}, sends: {target: /render, base64: Y2Fm6Q==}}

- name: XML that the document describes as text
  at: POST /render
  operation: {requestBody: {required: true, content: {application/xml: {schema: {type: string}}}}}
  calls:
    - {args: {body: <bed/>}, sends: {target: /render, text: <bed/>, headers: {content-type: application/xml}}}

- name: a body on a GET
  at: GET /search
  operation: {requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {q: {type: string}}}}}}}
  calls:
    - {args: {q: fern}, sends: {target: /search, json: {q: fern}}}
