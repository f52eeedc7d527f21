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
INSERT INTO strait_approvals VALUES ('8e24235b79c6', '40e5bbabc21882f70166418dfeff7544', '799ac15ffa61daa49824c876fae8999f', 'pending', 'ann tenant="acme"', 'open_ticket', 'Allow open_ticket (write_external) on desk?
Books 40
  title: "Flood"
  cost: 40', 1798369527570);
INSERT INTO strait_settings VALUES ('secret', '840588008dc21c80ecc59af2685b9403163ba5a244f0fb50cc3451d1f1a98c72');
INSERT INTO strait_settings VALUES ('version', '1');
INSERT INTO strait_writes VALUES ('38f0d39d-5e74-45c2-a13d-91df0ebf1e1b', '40e5bbabc21882f70166418dfeff7544', '609a81fe3d4760f18983a59fd66b39f6', '1002578ef78d726476145ff26240b92b', '67172f8b8b0b8cabf735f2508c0b2bc8', 1, 'done', 'ann tenant="acme"', 'edit_ticket', '{"id":"t1","state":"closed","idempotency_key":"close-t1"}', 0, '{"outcome":{"Ok":{"data":{"serial":1}}},"status":200,"observed_at":"2026-12-27T10:50:27Z"}', 1798368627225, 1798368657212, 1798458657212);
INSERT INTO strait_writes VALUES ('2afd6dc6-d4b2-49c4-9ddf-d68946a61337', '40e5bbabc21882f70166418dfeff7544', '4581d26539b6fb481f57471563cb8f88', '', '6ff23e9d47b2e427243d599fea60cbea', 1, 'done', 'ann tenant="acme"', 'open_ticket', '{"title":"Leak","cost":30,"pin":"[masked]"}', 30000000, '{"outcome":{"Ok":{"data":{"serial":2}}},"status":200,"observed_at":"2026-12-27T10:50:27Z"}', 1798368627334, 1798368657316, 1798458657316);
INSERT INTO strait_writes VALUES ('fdab9ab5-d337-499d-944b-70375cc4c728', '40e5bbabc21882f70166418dfeff7544', '9401af9935fdba7c0b3743265d80a000', '6f05504f2f99b70fca1854b82ac1e3d9', '6ff23e9d47b2e427243d599fea60cbea', 2, 'unknown', 'ann tenant="acme"', 'open_ticket', '{"title":"Lost","cost":20,"idempotency_key":"lost"}', 20000000, '', 1798368627448, 1798368657430, 1798458657430);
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
