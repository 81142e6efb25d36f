-- A summary of each session, for lists. It is a cache: the log says all of it.
alter table minidsh_sessions
    add column summary_seq bigint not null default -1,
    add column status text,
    add column owner text,
    add column updated bigint,
    add column deadline bigint,
    add column is_subagent boolean not null default false,
    add column title text not null default '',
    -- Put in lower case by the writer, since the database's locale may know only ASCII.
    add column search_text text not null default '',
    add column tokens bigint not null default 0,
    add column cost double precision not null default 0,
    -- A host says when a running session comes to rest. While it runs, appends change no indexed
    -- value, and so touch no index.
    add column is_stale boolean generated always as (
        status is distinct from 'running' and summary_seq < last_seq
    ) stored;

create index minidsh_sessions_stale on minidsh_sessions (id) where is_stale;
create index minidsh_sessions_by_time on minidsh_sessions (updated, id);
create index minidsh_sessions_by_status on minidsh_sessions (status, updated, id);
create index minidsh_sessions_by_owner on minidsh_sessions (owner, updated, id);

-- Replies that are being written. They are of no use after a restart, so they skip the WAL.
create unlogged table minidsh_drafts (
    session bigint primary key references minidsh_sessions on delete cascade,
    seq bigint not null,
    -- Not `text`, which refuses NUL.
    text bytea not null
);

-- What a long log folded to at some point, so that opening it reads only the records since.
create table minidsh_caches (
    session bigint primary key references minidsh_sessions on delete cascade,
    cache bytea not null,
    checksum bytea not null
);
