# What a tool makes of the API's answer. README.md gives the format.

- name: each status has its own schema, and a range covers the rest
  at: GET /gates
  operation:
    responses:
      '200': {description: ok, content: {application/json: {schema: {type: object, properties: {id: {type: string}}}}}}
      2XX: {description: queued, content: {application/json: {schema: &gate {type: object, properties: {id: {type: integer}, pin: {type: string, writeOnly: true}}}}}}
  calls:
    - {args: {}, answer: {json: {id: g1}}, data: {id: g1}, omitted: {}}
    - {args: {}, answer: {status: 202, json: {id: 7, pin: '0420'}}, data: {id: 7}}

- name: only a default answer
  at: GET /gates
  operation: {responses: {default: {description: any, content: {application/json: {schema: *gate}}}}}
  calls:
    - {args: {}, answer: {json: {id: 7, pin: '0420'}}, data: {id: 7}}

- name: a status that the document leaves out
  at: GET /gates
  operation: &gives_gate {responses: {'200': {description: ok, content: {application/json: {schema: *gate}}}}}
  calls:
    - {args: {}, answer: {status: 201, json: {id: 7, pin: '0420', added: true}}, data: {id: 7, added: true}}

- name: write-only fields inside lists
  at: GET /gates
  operation: {responses: {'200': {description: ok, content: {application/json: {schema: {type: object, properties: {gates: {type: array, items: *gate}}}}}}}}
  calls:
    - {args: {}, answer: {json: {gates: [{id: 1, pin: '0420'}]}}, data: {gates: [{id: 1}]}}

- name: a value of the wrong type is dropped, and the result says so
  at: GET /gates
  operation: *gives_gate
  calls:
    - {args: {}, answer: {json: {id: [1], name: side}}, data: {name: side}, omitted: {data.id: contract}}

- name: answers that are not the JSON that was promised
  at: GET /gates
  operation: *gives_gate
  calls:
    - {args: {}, answer: {text: '<html>Sign in to relay-17</html>', headers: {Content-Type: text/html}}, error: upstream_contract, lacks: relay-17}
    - {args: {}, answer: {text: '<html>Sign in to relay-17</html>', headers: {Content-Type: application/json}}, error: upstream_contract, lacks: relay-17}
    - {args: {}, answer: {text: '{"id": 7', headers: {Content-Type: application/json}}, error: upstream_contract}

- name: JSON under another label
  at: GET /gates
  operation: *gives_gate
  calls:
    - {args: {}, answer: {text: '{"id": 7, "pin": "0420"}', headers: {Content-Type: text/plain}}, data: {id: 7}}
    - {args: {}, answer: {text: '{"id": 7}', headers: {Content-Type: 'Application/Vnd.Garden+JSON; charset=UTF-8'}}, data: {id: 7}}
    - {args: {}, answer: {text: "\uFEFF{\"id\": 7}", headers: {Content-Type: application/json}}, data: {id: 7}}

- name: the request asks for what the document promises
  at: GET /gates
  operation: {responses: {'200': {description: ok, content: {application/xml: {schema: *gate}, application/json: {schema: *gate}}}}}
  calls:
    - {args: {}, answer: {json: {id: 7}}, sends: {target: /gates, headers: {accept: application/json}}}

- name: empty answers
  at: GET /gates
  operation: *gives_gate
  calls:
    - {args: {}, answer: {status: 204}, data: null}
    - {args: {}, answer: {status: 200}, data: null}
    - {args: {}, answer: {json: null}, data: null}

- name: HEAD
  at: HEAD /gates
  operation: {}
  calls:
    - {args: {}, sends: {target: /gates}, data: null}

- name: scalars
  at: GET /count
  operation: {}
  calls:
    - {args: {}, answer: {json: 0}, data: 0}
    - {args: {}, answer: {json: false}, data: false}
    - {args: {}, answer: {json: ''}, data: ''}

- name: integers past 2^53 become text wherever they are
  at: GET /count
  operation: {}
  calls:
    - args: {}
      answer: {json: {safe: 9007199254740991, deep: [{n: -9007199254740993}], top: 18446744073709551615}}
      data: {safe: 9007199254740991, deep: [{n: '-9007199254740993'}], top: '18446744073709551615'}
    - args: {}
      answer: {text: '[123456789012345678901234567890, 1.5]', headers: {Content-Type: application/json}}
      data: ['123456789012345678901234567890', 1.5]

- name: text in any charset
  at: GET /notes
  operation: {responses: {'200': {description: ok, content: {text/plain: {schema: {type: string}}}}}}
  calls:
    - {args: {}, answer: {text: café}, data: café}
    - {args: {}, answer: {text: '12'}, data: '12'}
    - {args: {}, answer: {base64: Y2Fm6Q==, headers: {Content-Type: text/plain; charset=ISO-8859-1}}, data: café}
    - {args: {}, answer: {base64: kus=, headers: {Content-Type: 'text/plain; charset="Shift_JIS"'}}, data: 庭}
    - {args: {}, answer: {base64: //5oAOkA, headers: {Content-Type: text/plain; charset=utf-16}}, data: hé}

- name: JSON in another charset
  at: GET /notes
  operation: {}
  calls:
    - {args: {}, answer: {base64: WyJjYWbpIl0=, headers: {Content-Type: application/json; charset=ISO-8859-1}}, data: [café]}

- name: HTML where HTML was promised
  at: GET /page
  operation: {responses: {'200': {description: ok, content: {text/html: {schema: {type: string}}}}}}
  calls:
    - {args: {}, answer: {text: <p>Fern</p>, headers: {Content-Type: text/html}}, data: <p>Fern</p>}

- name: an image is image content, up to a size
  at: GET /photo
  operation: {responses: {'200': {description: ok, content: {image/png: {schema: {type: string, format: binary}}}}}}
  calls:
    - args: {}
      answer: {base64: &png iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==, headers: {Content-Type: image/png}}
      sends: {target: /photo}
      image: {type: image/png, base64: *png}
    - args: {}
      answer: {base64: {$repeat: [iVBORw0KGgoA, 700000]}, headers: {Content-Type: image/png}}
      sends: {target: /photo}
      image: null
      lacks: iVBORw0KGgoA

- name: other binaries are described
  at: GET /archive
  operation: {responses: {'200': {description: ok, content: {application/zip: {schema: {type: string, format: binary}}}}}}
  calls:
    - args: {}
      answer: {base64: UEsDBAD/AP8A, headers: {Content-Type: application/zip}}
      sends: {target: /archive}
      omitted: {data: binary}
      image: null
      lacks: UEsDBAD

- name: the data is a header
  at: POST /gates
  tool: {output: {from: header.Location}}
  operation: {responses: {'201': {description: made, headers: {Location: {schema: {type: string}}}}}}
  calls:
    - {args: {}, answer: {status: 201, text: Created, headers: {location: /gates/g7}}, data: /gates/g7}

- name: the data is a part of the body, with chosen fields
  at: GET /orders
  tool: {output: {from: body.page.items, fields: [id, lines.sku, {buyer: customer.name}]}}
  operation:
    responses:
      '200':
        description: ok
        content:
          application/json:
            schema:
              properties:
                page:
                  properties:
                    items:
                      type: array
                      items:
                        properties:
                          id: {type: string}
                          customer: {properties: {name: {type: string}, email: {type: string}}}
                          lines: {type: array, items: {properties: {sku: {type: string}, cost: {type: number}}}}
  calls:
    - args: {}
      answer: {json: {page: {items: [{id: a, customer: {name: Ann, email: hidden}, lines: [{sku: P1, cost: 2}], extra: hidden}, {id: b}]}}}
      data: [{id: a, lines: [{sku: P1}], buyer: Ann}, {id: b}]
    - {args: {}, answer: {json: {page: {items: [{id: {secret: hidden}}]}}}, data: [{}], omitted: {'data[0].id': contract}, lacks: hidden}
    - {args: {}, answer: {json: {page: {}}}, data: null}
    - {args: {}, answer: {json: {page: {items: moved}}}, error: upstream_contract}
    - {args: {}, answer: {json: {page: moved}}, error: upstream_contract}

- name: each failing status has its code
  at: GET /ledger
  operation: {}
  calls:
    - {args: {}, answer: {status: 400}, error: upstream_rejected}
    - {args: {}, answer: {status: 403}, error: forbidden}
    - {args: {}, answer: {status: 404}, error: not_found}
    - {args: {}, answer: {status: 409}, error: conflict}
    - {args: {}, answer: {status: 410}, error: not_found}
    - {args: {}, answer: {status: 412}, error: conflict}
    - {args: {}, answer: {status: 429}, error: rate_limited}
    - {args: {}, answer: {status: 500, json: {message: relay-17 is down}}, error: upstream_unavailable, lacks: relay-17}
    - {args: {}, answer: {status: 403, text: <p>relay-17</p>, headers: {Content-Type: text/html}}, error: forbidden, lacks: relay-17}

- name: a redirect is not followed
  at: GET /ledger
  operation: {}
  calls:
    - {args: {}, answer: {status: 302, headers: {Location: /admin}}, sends: {target: /ledger}, error: upstream_contract}
