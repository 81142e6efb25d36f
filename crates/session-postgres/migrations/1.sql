create table minidsh_sessions (
    key bigint generated always as identity primary key,
    id text collate "C" not null unique,
    -- The one writer that may append. Opening the session draws a new one.
    writer uuid not null default gen_random_uuid(),
    last_seq bigint not null default 0,
    modified timestamptz not null default now()
-- Room on each page lets an append update its row without touching the indexes.
) with (fillfactor = 70);

create table minidsh_records (
    session bigint not null references minidsh_sessions on delete cascade,
    seq bigint not null,
    -- Not `jsonb`, which refuses NUL and reorders keys.
    record bytea not null,
    primary key (session, seq)
);
