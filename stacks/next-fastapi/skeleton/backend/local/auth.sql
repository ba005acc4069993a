-- As much of Supabase's `auth` schema as the migrations rely on.
create schema auth;

create table auth.users (
  id uuid primary key default gen_random_uuid(),
  email text unique,
  encrypted_password text,
  email_confirmed_at timestamptz,
  raw_user_meta_data jsonb,
  created_at timestamptz not null default now()
);

create function auth.uid() returns uuid language sql stable
return (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')::uuid;

-- The stand-in's own state, kept here so that instances and restarts agree.
create schema stand_in;

create table stand_in.migrations (name text primary key);

create table stand_in.signing_key (only_row boolean primary key default true, jwk jsonb not null);

create table stand_in.sessions (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  refresh_token_hash text not null unique
);
