-- An outbox as format 1 stores it. Every later release must open it.
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS endpoints (
    id INTEGER PRIMARY KEY, source BLOB NOT NULL, name TEXT NOT NULL, batched INTEGER NOT NULL,
    is_global INTEGER NOT NULL, delivered INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0, last_success REAL, last_error TEXT, last_error_at REAL,
    UNIQUE (source, name, batched, is_global));
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY, endpoint INTEGER NOT NULL, id TEXT NOT NULL, created REAL NOT NULL,
    queued REAL NOT NULL, dead TEXT, body BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS waiting ON events (endpoint, seq) WHERE dead IS NULL;
CREATE INDEX IF NOT EXISTS dead_letters ON events (seq) WHERE dead IS NOT NULL;
PRAGMA user_version = 1;
COMMIT;
INSERT INTO endpoints (id, source, name, batched, is_global) VALUES (1, CAST('SETTINGS' AS BLOB), 'policy', 0, 1);
INSERT INTO events VALUES (1, 1, 'evt_1', 1798000000, 1798000000, NULL, CAST('{"id": "evt_1", "hook_name": "policy", "trigger": "pre_tool_use", "event": "pre_tool_execution", "context": {"tool_name": "bash", "tool_args": "{\"command\": \"stored\"}"}}' AS BLOB));
