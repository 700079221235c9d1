-- One row. Every writer locks it first.
CREATE TABLE toolgw_format (
    version INTEGER NOT NULL PRIMARY KEY
);
INSERT INTO toolgw_format (version) VALUES (1);

-- Each body is a resource in Google's JSON form, inline secrets included.
CREATE TABLE toolgw_tools (
    name         TEXT NOT NULL PRIMARY KEY,
    parent       TEXT NOT NULL,
    display_name TEXT NOT NULL,
    body         TEXT NOT NULL,
    UNIQUE (parent, display_name)
);

CREATE TABLE toolgw_versions (
    name TEXT NOT NULL PRIMARY KEY,
    tool TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX toolgw_versions_by_tool ON toolgw_versions (tool);

-- The latest writes to toolgw_tools. The random stamp tells a revision from one
-- of the same number that was made after a backup was restored.
CREATE TABLE toolgw_changes (
    revision BIGINT NOT NULL PRIMARY KEY,
    stamp    TEXT NOT NULL,
    tool     TEXT NOT NULL
);

-- The latest exports.
CREATE TABLE toolgw_operations (
    name     TEXT NOT NULL PRIMARY KEY,
    sequence BIGINT NOT NULL,
    body     TEXT NOT NULL
);
