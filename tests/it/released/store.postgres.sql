CREATE TABLE strait_approvals (
    id text NOT NULL,
    scope text NOT NULL,
    binding text NOT NULL,
    state text NOT NULL,
    caller text NOT NULL,
    tool text NOT NULL,
    question text NOT NULL,
    expires bigint NOT NULL
);
CREATE TABLE strait_settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE strait_writes (
    id text NOT NULL,
    scope text NOT NULL,
    digest text NOT NULL,
    key_hash text NOT NULL,
    path text NOT NULL,
    sequence bigint NOT NULL,
    state text NOT NULL,
    caller text NOT NULL,
    tool text NOT NULL,
    arguments text NOT NULL,
    amount bigint NOT NULL,
    result text NOT NULL,
    created bigint NOT NULL,
    deadline bigint NOT NULL,
    expires bigint NOT NULL
);
INSERT INTO strait_approvals VALUES ('ce9560abc84f', '40e5bbabc21882f70166418dfeff7544', '799ac15ffa61daa49824c876fae8999f', 'pending', 'ann tenant="acme"', 'open_ticket', 'Allow open_ticket (write_external) on desk?
Books 40
  title: "Flood"
  cost: 40', 1798374343996);
INSERT INTO strait_settings VALUES ('secret', '027d473f86c8293e9db09f74dd806b5a9f4db2586dabe3cfedb51201511ea056');
INSERT INTO strait_settings VALUES ('version', '1');
INSERT INTO strait_writes VALUES ('d38327c3-9d45-4364-beb7-8053c2520d9e', '40e5bbabc21882f70166418dfeff7544', '609a81fe3d4760f18983a59fd66b39f6', '1002578ef78d726476145ff26240b92b', '67172f8b8b0b8cabf735f2508c0b2bc8', 1, 'done', 'ann tenant="acme"', 'edit_ticket', '{"id":"t1","state":"closed","idempotency_key":"close-t1"}', 0, '{"outcome":{"Ok":{"data":{"serial":1}}},"status":200,"observed_at":"2026-12-27T12:10:43Z"}', 1798373443431, 1798373473397, 1798463473397);
INSERT INTO strait_writes VALUES ('73fe99cc-1ec3-40c7-9673-7024492ef6df', '40e5bbabc21882f70166418dfeff7544', '9401af9935fdba7c0b3743265d80a000', '6f05504f2f99b70fca1854b82ac1e3d9', '6ff23e9d47b2e427243d599fea60cbea', 1, 'unknown', 'ann tenant="acme"', 'open_ticket', '{"title":"Lost","cost":20,"idempotency_key":"lost"}', 20000000, '', 1798373443622, 1798373473593, 1798463473593);
INSERT INTO strait_writes VALUES ('4131c561-9a36-48fc-a463-c532f6c33ac1', '40e5bbabc21882f70166418dfeff7544', '4581d26539b6fb481f57471563cb8f88', '', '6ff23e9d47b2e427243d599fea60cbea', 2, 'done', 'ann tenant="acme"', 'open_ticket', '{"title":"Leak","cost":30,"pin":"[masked]"}', 30000000, '{"outcome":{"Ok":{"data":{"serial":2}}},"status":200,"observed_at":"2026-12-27T12:10:44Z"}', 1798373443804, 1798373473771, 1798463473771);
ALTER TABLE ONLY strait_approvals
    ADD CONSTRAINT strait_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY strait_settings
    ADD CONSTRAINT strait_settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY strait_writes
    ADD CONSTRAINT strait_writes_pkey PRIMARY KEY (id);
CREATE INDEX strait_approvals_binding ON strait_approvals USING btree (scope, binding);
CREATE INDEX strait_writes_digest ON strait_writes USING btree (scope, digest, created);
CREATE INDEX strait_writes_expiry ON strait_writes USING btree (expires);
CREATE INDEX strait_writes_key ON strait_writes USING btree (scope, key_hash) WHERE (key_hash <> ''::text);
CREATE INDEX strait_writes_path ON strait_writes USING btree (scope, path, sequence);
CREATE INDEX strait_writes_spend ON strait_writes USING btree (scope, tool, created, amount) WHERE (amount > 0);
