# Parameters: every style in every location, servers, and names. README.md gives the format.

- name: simple in the path
  at: GET /paint/{one}/{list}/{rgb}
  operation:
    parameters:
      - {name: one, in: path, required: true, style: simple, explode: false, schema: {type: string}}
      - {name: list, in: path, required: true, style: simple, explode: false, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: path, required: true, style: simple, explode: false, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint/blue/blue,black/r,100,g,200', raw: '/blue/blue,black/r,100,g,200'}

- name: simple in the path, exploded
  at: GET /paint/{one}/{list}/{rgb}
  operation:
    parameters:
      - {name: one, in: path, required: true, style: simple, explode: true, schema: {type: string}}
      - {name: list, in: path, required: true, style: simple, explode: true, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: path, required: true, style: simple, explode: true, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint/blue/blue,black/r=100,g=200', raw: '/blue/blue,black/r=100,g=200'}

- name: label in the path
  at: GET /paint/{one}/{list}/{rgb}
  operation:
    parameters:
      - {name: one, in: path, required: true, style: label, explode: false, schema: {type: string}}
      - {name: list, in: path, required: true, style: label, explode: false, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: path, required: true, style: label, explode: false, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint/.blue/.blue,black/.r,100,g,200', raw: '/.blue/.blue,black/.r,100,g,200'}

- name: label in the path, exploded
  at: GET /paint/{one}/{list}/{rgb}
  operation:
    parameters:
      - {name: one, in: path, required: true, style: label, explode: true, schema: {type: string}}
      - {name: list, in: path, required: true, style: label, explode: true, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: path, required: true, style: label, explode: true, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint/.blue/.blue.black/.r=100.g=200', raw: '/.blue/.blue.black/.r=100.g=200'}

- name: matrix in the path
  at: GET /paint/{one}/{list}/{rgb}
  operation:
    parameters:
      - {name: one, in: path, required: true, style: matrix, explode: false, schema: {type: string}}
      - {name: list, in: path, required: true, style: matrix, explode: false, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: path, required: true, style: matrix, explode: false, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint/;one=blue/;list=blue,black/;rgb=r,100,g,200', raw: '/;one=blue/;list=blue,black/;rgb=r,100,g,200'}

- name: matrix in the path, exploded
  at: GET /paint/{one}/{list}/{rgb}
  operation:
    parameters:
      - {name: one, in: path, required: true, style: matrix, explode: true, schema: {type: string}}
      - {name: list, in: path, required: true, style: matrix, explode: true, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: path, required: true, style: matrix, explode: true, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint/;one=blue/;list=blue;list=black/;r=100;g=200', raw: '/;one=blue/;list=blue;list=black/;r=100;g=200'}

- name: form in the query, exploded by default
  at: GET /paint
  operation:
    parameters:
      - {name: one, in: query, schema: {type: string}}
      - {name: list, in: query, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: query, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint?one=blue&list=blue&list=black&r=100&g=200'}

- name: form in the query
  at: GET /paint
  operation:
    parameters:
      - {name: one, in: query, explode: false, schema: {type: string}}
      - {name: list, in: query, explode: false, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: query, explode: false, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint?one=blue&list=blue,black&rgb=r,100,g,200', raw: 'list=blue,black&rgb=r,100,g,200'}

- name: spaceDelimited
  at: GET /paint
  operation:
    parameters:
      - {name: one, in: query, style: spaceDelimited, schema: {type: string}}
      - {name: list, in: query, style: spaceDelimited, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: query, style: spaceDelimited, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint?one=blue&list=blue%20black&rgb=r%20100%20g%20200'}

- name: pipeDelimited
  at: GET /paint
  operation:
    parameters:
      - {name: one, in: query, style: pipeDelimited, schema: {type: string}}
      - {name: list, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: query, style: pipeDelimited, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: '/paint?one=blue&list=blue%7Cblack&rgb=r%7C100%7Cg%7C200'}

- name: simple in headers
  at: GET /paint
  tool: {input: {one: {from: header.one}, list: {from: header.list}, rgb: {from: header.rgb}}}
  operation:
    parameters:
      - {name: one, in: header, schema: {type: string}}
      - {name: list, in: header, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: header, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: /paint, headers: {one: blue, list: 'blue,black', rgb: 'r,100,g,200'}}

- name: simple in headers, exploded
  at: GET /paint
  tool: {input: {one: {from: header.one}, list: {from: header.list}, rgb: {from: header.rgb}}}
  operation:
    parameters:
      - {name: one, in: header, explode: true, schema: {type: string}}
      - {name: list, in: header, explode: true, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: header, explode: true, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: /paint, headers: {one: blue, list: 'blue,black', rgb: 'r=100,g=200'}}

- name: form in cookies
  at: GET /paint
  tool: {input: {one: {from: cookie.one}, list: {from: cookie.list}, rgb: {from: cookie.rgb}}}
  operation:
    parameters:
      - {name: one, in: cookie, explode: false, schema: {type: string}}
      - {name: list, in: cookie, explode: false, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: cookie, explode: false, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: /paint, headers: {cookie: 'one=blue; list=blue,black; rgb=r,100,g,200'}}

- name: the cookie style of 3.2
  at: GET /paint
  version: 3.2.0
  tool: {input: {one: {from: cookie.one}, list: {from: cookie.list}, rgb: {from: cookie.rgb}}}
  operation:
    parameters:
      - {name: one, in: cookie, style: cookie, schema: {type: string}}
      - {name: list, in: cookie, style: cookie, schema: {type: array, items: {type: string}}}
      - {name: rgb, in: cookie, style: cookie, schema: {type: object, properties: {r: {type: integer}, g: {type: integer}}}}
  calls:
    - args: {one: blue, list: [blue, black], rgb: {r: 100, g: 200}}
      sends: {target: /paint, headers: {cookie: 'one=blue; list=blue; list=black; r=100; g=200'}}

- name: a delimited style, exploded, repeats the name
  at: GET /bins
  operation: {parameters: [{name: bin, in: query, style: pipeDelimited, explode: true, schema: {type: array, items: {type: integer}}}]}
  calls:
    - {args: {bin: [4, 7]}, sends: {target: '/bins?bin=4&bin=7'}}

- name: an item cannot hold a delimiter that is itself percent-encoded
  at: GET /bins
  operation:
    parameters:
      - {name: piped, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
      - {name: spaced, in: query, style: spaceDelimited, schema: {type: array, items: {type: string}}}
  calls:
    - {args: {piped: ['a|b']}, refused: piped}
    - {args: {spaced: [a b]}, refused: spaced}

- name: deepObject with depth
  at: GET /trees
  operation:
    parameters:
      - name: where
        in: query
        style: deepObject
        schema: {type: object, properties: {girth: {type: object, properties: {min: {type: integer}}}, kind: {type: string}}}
  calls:
    - {args: {where: {girth: {min: 20}, kind: a&b}}, sends: {target: '/trees?where[girth][min]=20&where[kind]=a%26b'}}

- name: a key of a deepObject cannot add a level
  at: GET /trees
  operation: {parameters: [{name: tag, in: query, style: deepObject, schema: {type: object, additionalProperties: {type: string}}}]}
  calls:
    - {args: {tag: {soil: clay}}, sends: {target: '/trees?tag[soil]=clay'}}
    - {args: {tag: {'a][b': c}}, refused: tag}

- name: an exploded map cannot pose as another parameter
  at: GET /trees
  tool: {other_inputs: hide, input: {filter: null}, fixed: {query.tenant: acme}}
  operation:
    parameters:
      - {name: filter, in: query, schema: {type: object, additionalProperties: {type: string}}}
      - {name: tenant, in: query, schema: {type: string}}
      - {name: admin, in: query, schema: {type: boolean}}
  calls:
    - {args: {filter: {soil: clay}}, sends: {target: '/trees?soil=clay&tenant=acme'}}
    - {args: {filter: {tenant: globex}}, refused: filter}
    - {args: {filter: {admin: 'true'}}, refused: filter}

- name: allowReserved keeps a slash, and still cannot add a parameter
  at: GET /files
  operation: {parameters: [{name: file, in: query, allowReserved: true, schema: {type: string}}]}
  calls:
    - {args: {file: a/b}, sends: {target: '/files?file=a/b', raw: a/b}}
    - {args: {file: 'a&admin=1#x+y'}, sends: {target: '/files?file=a%26admin=1%23x%2By'}}

- name: empty text and an empty list in the query
  at: GET /bulbs
  operation:
    parameters:
      - {name: note, in: query, schema: {type: string}}
      - {name: hue, in: query, schema: {type: array, items: {type: string}}}
  calls:
    - {args: {note: ''}, sends: {target: '/bulbs?note=', raw: note=}}
    - {args: {hue: []}, sends: {target: /bulbs}}

- name: numbers are written without an exponent
  at: GET /doses
  operation: {parameters: [{name: grams, in: query, schema: {type: number}}]}
  calls:
    - {args: {grams: 0.0000001}, sends: {target: '/doses?grams=0.0000001'}}
    - {args: {grams: -2.5}, sends: {target: '/doses?grams=-2.5'}}
    - {args: {grams: 3.0}, sends: {target: '/doses?grams=3'}}

- name: content parameters are JSON
  at: GET /plots/{spot}
  tool: {input: {hint: {from: header.X-Hint}}}
  operation:
    parameters:
      - {name: spot, in: path, required: true, content: {application/json: {schema: {type: array, items: {type: integer}}}}}
      - {name: where, in: query, content: {application/json: {schema: {type: object, properties: {crop: {type: string}}}}}}
      - {name: word, in: query, content: {application/json: {schema: {type: string}}}}
      - {name: X-Hint, in: header, content: {application/json: {schema: {type: object, properties: {deep: {type: boolean}}}}}}
  calls:
    - args: {spot: [1, 2], where: {crop: a&b}, word: leek, hint: {deep: true}}
      sends: {target: '/plots/[1,2]?where={"crop":"a%26b"}&word="leek"', headers: {x-hint: '{"deep":true}'}}
    - {args: {spot: [1], where: {crop: 5}}, refused: where}

- name: a content parameter of plain text is not quoted
  at: GET /plots
  operation: {parameters: [{name: word, in: query, content: {text/plain: {schema: {type: string}}}}]}
  calls:
    - {args: {word: leek}, sends: {target: '/plots?word=leek'}}

- name: the whole query as one parameter
  at: GET /plots
  version: 3.2.0
  operation:
    parameters:
      - name: filter
        in: querystring
        content: {application/x-www-form-urlencoded: {schema: {type: object, properties: {crop: {type: string}, rows: {type: integer}}}}}
  calls:
    - {args: {filter: {crop: a b, rows: 2}}, sends: {target: '/plots?crop=a+b&rows=2'}}

- name: every collectionFormat
  at: GET /sacks/{ids}
  version: '2.0'
  tool: {input: {flags: {from: header.X-Flags}}}
  operation:
    parameters:
      - {name: ids, in: path, required: true, type: array, items: {type: integer}, collectionFormat: pipes}
      - {name: c, in: query, type: array, items: {type: string}, collectionFormat: csv}
      - {name: s, in: query, type: array, items: {type: string}, collectionFormat: ssv}
      - {name: t, in: query, type: array, items: {type: string}, collectionFormat: tsv}
      - {name: p, in: query, type: array, items: {type: string}, collectionFormat: pipes}
      - {name: X-Flags, in: header, type: array, items: {type: string}, collectionFormat: ssv}
  calls:
    - args: {ids: [1, 2], c: [a, b], s: [a, b], t: [a, b], p: [a, b], flags: [a, b]}
      sends: {target: '/sacks/1%7C2?c=a,b&s=a%20b&t=a%09b&p=a%7Cb', headers: {x-flags: a b}}

- name: Swagger's bounds stand beside the parameter's name
  at: GET /sacks
  version: '2.0'
  operation:
    parameters:
      - {name: kg, in: query, required: true, type: integer, minimum: 0, exclusiveMinimum: true}
      - {name: grade, in: query, type: array, maxItems: 2, items: {type: string, enum: [a, b]}}
  calls:
    - {args: {kg: 1, grade: [a]}, sends: {target: '/sacks?kg=1&grade=a'}}
    - {args: {kg: 0}, refused: kg}
    - {args: {kg: 1, grade: [c]}, refused: grade}
    - {args: {kg: 1, grade: [a, b, a]}, refused: grade}

- name: an argument cannot break a header
  at: GET /beds
  tool: {input: {note: {from: header.X-Note}}}
  operation: {parameters: [{name: X-Note, in: header, schema: {type: string}}]}
  calls:
    - {args: {note: 'a b; c=50%'}, sends: {target: /beds, headers: {x-note: 'a b; c=50%'}}}
    - {args: {note: "a\r\nX-Admin: 1"}, refused: note}
    - {args: {note: "a\0"}, refused: note}

- name: an argument cannot add a cookie
  at: GET /beds
  tool: {input: {theme: {from: cookie.theme}}}
  operation: {parameters: [{name: theme, in: cookie, schema: {type: string}}]}
  calls:
    - {args: {theme: 'dark; admin=1'}, sends: {target: /beds, headers: {cookie: theme=dark%3B%20admin%3D1}}}

- name: headers and cookies are no arguments until they are named
  at: GET /beds
  operation:
    parameters:
      - {name: sudo, in: header, schema: {type: string}}
      - {name: session, in: cookie, schema: {type: string}}
  calls:
    - {args: {}, sends: {target: /beds, headers: {sudo: null, cookie: null}}}
    - {args: {sudo: root}, refused: sudo}
    - {args: {session: s1}, refused: session}

- name: a required header that nothing fills
  at: GET /beds
  operation: {parameters: [{name: X-Tenant, in: header, required: true, schema: {type: string}}]}
  diagnostic: unfilled-place

- name: constants for every tool
  at: GET /beds
  upstream: {fixed: {header.X-Tenant: acme, header.X-Undeclared: 'yes', query.region: north, query.elsewhere: 1}}
  operation:
    parameters:
      - {name: x-tenant, in: header, required: true, schema: {type: string}}
      - {name: region, in: query, schema: {type: string}}
  calls:
    - {args: {}, sends: {target: '/beds?region=north', headers: {x-tenant: acme, x-undeclared: 'yes'}}}
    - {args: {region: south}, refused: region}

- name: a fixed null leaves out even a required parameter
  at: GET /beds
  tool: {fixed: {query.legacy: null}}
  operation: {parameters: [{name: legacy, in: query, required: true, schema: {type: string}}]}
  calls:
    - {args: {}, sends: {target: /beds}}

- name: the document's defaults are not sent, and the selection's are
  at: GET /beds
  tool: {input: {take: {default: 5}}}
  operation:
    parameters:
      - {name: sort, in: query, schema: {type: string, default: label}}
      - {name: take, in: query, schema: {type: integer, default: 50}}
  calls:
    - {args: {}, sends: {target: '/beds?take=5'}}
    - {args: {take: 7}, sends: {target: '/beds?take=7'}}

- name: escapes and backslashes cannot leave a segment
  at: GET /labels/{text}/notes
  operation: {parameters: [{name: text, in: path, required: true, schema: {type: string}}]}
  calls:
    - {args: {text: '%2e%2e'}, sends: {target: /labels/%252e%252e/notes}}
    - {args: {text: 'a\b#c;d'}, sends: {target: /labels/a%5Cb%23c%3Bd/notes, raw: a%5Cb%23c%3Bd}}
    - {args: {text: '{text}'}, sends: {target: /labels/%7Btext%7D/notes}}
    - {args: {text: .}, refused: text}

- name: a label cannot make a dot segment
  at: GET /labels/{text}/notes
  operation: {parameters: [{name: text, in: path, required: true, style: label, schema: {type: string}}]}
  calls:
    - {args: {text: ''}, refused: text}
    - {args: {text: .}, refused: text}

- name: several variables in one segment
  at: GET /maps/{name}.{format}:draw
  operation:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
      - {name: format, in: path, required: true, schema: {type: string}}
  calls:
    - {args: {name: '{format}', format: svg}, sends: {target: '/maps/%7Bformat%7D.svg:draw', raw: '.svg:draw'}}

- name: a path variable that the document forgot to declare
  at: GET /sheds/{shed}
  operation: {}
  calls:
    - {args: {shed: east}, sends: {target: /sheds/east}}
    - {args: {}, refused: shed}

- name: a query in the path key
  at: GET /sheds?view=full
  operation: {parameters: [{name: take, in: query, schema: {type: integer}}]}
  calls:
    - {args: {take: 2}, sends: {target: '/sheds?view=full&take=2'}}

- name: a fragment in the path key
  at: GET /sheds#by-name
  operation: {parameters: [{name: take, in: query, schema: {type: integer}}]}
  calls:
    - {args: {take: 2}, sends: {target: '/sheds?take=2'}}

- name: the selection's URL replaces the document's servers
  at: GET /beds
  base: /v2
  root: {servers: [{url: /v1}]}
  operation: {}
  calls:
    - {args: {}, sends: {target: /v2/beds}}

- name: the selection's URL replaces Swagger's base path
  at: GET /beds
  version: '2.0'
  base: /v2
  root: {basePath: /v1}
  operation: {}
  calls:
    - {args: {}, sends: {target: /v2/beds}}

- name: an operation with a server of its own
  at: GET /scans
  base: /main
  tool: {url: $API/archive}
  operation: {servers: [{url: /archive}]}
  calls:
    - {args: {}, sends: {target: /archive/scans}}

- name: an operation's own server needs a URL
  at: GET /scans
  operation: {servers: [{url: /archive}]}
  diagnostic: missing-url

- name: a path item's own server needs a URL
  at: GET /scans
  path_item: {servers: [{url: /archive}]}
  operation: {}
  diagnostic: missing-url

- name: derived names
  at: GET /harvests
  operation:
    parameters:
      - {name: 'where[crop]', in: query, schema: {type: string}}
      - {name: $top, in: query, schema: {type: integer}}
      - {name: page-size, in: query, schema: {type: integer}}
      - {name: sortBy, in: query, schema: {type: string}}
  calls:
    - args: {where_crop: leek, top: 1, page_size: 2, sortBy: kg}
      sends: {target: '/harvests?where[crop]=leek&$top=1&page-size=2&sortBy=kg'}

- name: one name in the path, the query and the body
  at: PUT /varieties/{code}
  operation:
    parameters:
      - {name: code, in: query, schema: {type: string}}
      - {name: code, in: path, required: true, schema: {type: string}}
    requestBody: {content: {application/json: {schema: {type: object, properties: {code: {type: string}}}}}}
  calls:
    - {args: {code: P, query_code: Q, body_code: B}, sends: {target: '/varieties/P?code=Q', json: {code: B}}}

- name: parameters behind references
  at: GET /beds
  operation: {parameters: [{$ref: '#/components/parameters/Alias'}]}
  root:
    components:
      parameters:
        Alias: {$ref: '#/components/parameters/Take'}
        Take: {name: take, in: query, required: true, schema: {type: integer}}
  calls:
    - {args: {take: 2}, sends: {target: '/beds?take=2'}}
    - {args: {}, refused: take}

- name: escaped dots cannot make a dot segment
  at: GET /labels/{ids}/notes
  operation: {parameters: [{name: ids, in: path, required: true, style: label, explode: true, schema: {type: array, items: {type: string}}}]}
  calls:
    - {args: {ids: [.]}, refused: ids}
    - {args: {ids: ['', '']}, refused: ids}

- name: two arguments cannot make a dot segment between them
  at: GET /maps/{major}{minor}/notes
  operation:
    parameters:
      - {name: major, in: path, required: true, schema: {type: string}}
      - {name: minor, in: path, required: true, schema: {type: string}}
  calls:
    - {args: {major: v1, minor: '.2'}, sends: {target: /maps/v1.2/notes}}
    - {args: {major: ., minor: .}, error: invalid_arguments}

- name: an exploded map cannot pose as a query written in the path key
  at: GET /sheds?view=full
  operation: {parameters: [{name: filter, in: query, schema: {type: object, additionalProperties: {type: string}}}]}
  calls:
    - {args: {filter: {view: admin}}, refused: filter}

- name: an exploded map cannot pose as another cookie
  at: GET /sheds
  tool: {input: {prefs: {from: cookie.prefs}}}
  operation:
    parameters:
      - {name: prefs, in: cookie, schema: {type: object, additionalProperties: {type: string}}}
      - {name: session, in: cookie, schema: {type: string}}
  calls:
    - {args: {prefs: {theme: dark}}, sends: {target: /sheds, headers: {cookie: theme=dark}}}
    - {args: {prefs: {session: s1}}, refused: prefs}

- name: two exploded maps cannot send one name twice
  at: GET /sheds
  tool: {fixed: {query.scope: {tenant: acme}}}
  operation:
    parameters:
      - {name: scope, in: query, schema: {type: object, properties: {tenant: {type: string}}}}
      - {name: filter, in: query, schema: {type: object, additionalProperties: {type: string}}}
  calls:
    - {args: {filter: {soil: clay}}, sends: {target: '/sheds?tenant=acme&soil=clay'}}
    - {args: {filter: {tenant: globex}}, refused: filter}

- name: the cookie style of 3.2 cannot add a cookie
  at: GET /beds
  version: 3.2.0
  tool: {input: {theme: {from: cookie.theme}}}
  operation: {parameters: [{name: theme, in: cookie, style: cookie, schema: {type: string}}]}
  calls:
    - {args: {theme: 50%}, sends: {target: /beds, headers: {cookie: theme=50%}}}
    - {args: {theme: 'dark; admin=1'}, refused: theme}

- name: the whole query as JSON
  at: GET /plots
  version: 3.2.0
  operation: {parameters: [{name: filter, in: querystring, content: {application/json: {schema: {type: object}}}}]}
  calls:
    - {args: {filter: {a: 'b&c=d'}}, sends: {target: '/plots?{"a"%3A"b%26c%3Dd"}'}}

- name: Swagger's lists of lists
  at: GET /sacks
  version: '2.0'
  operation:
    parameters:
      - {name: grid, in: query, required: true, type: array, collectionFormat: pipes, items: {type: array, items: {type: integer}}}
  diagnostic: unsupported

- name: comparison signs inside a name become words of their own
  at: GET /sacks
  operation: {parameters: [{name: 'array<any>', in: query, schema: {type: string}}]}
  calls:
    - {args: {array_lt_any_gt: a}, sends: {target: '/sacks?array%3Cany%3E=a'}}
