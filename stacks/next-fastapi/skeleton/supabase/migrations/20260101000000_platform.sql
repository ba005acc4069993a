-- Neither schema is exposed by Supabase's Data API, and its roles are granted nothing in them: the
-- only way to the data is through the backend.
create schema app;
create schema platform;

-- The backend signs in as app_api, which can do nothing but become one of the other two for a
-- transaction: app_user for a caller, and app_system inside `db.as_system(…)`.
do $$
begin
  if to_regrole('app_api') is null then
    create role app_user nologin;
    create role app_system nologin;
    create role app_api login noinherit in role app_user, app_system;
  end if;
end $$;

grant usage on schema app, platform to app_user, app_system;

create table platform.users (
  id uuid primary key references auth.users on delete cascade,
  email text not null,
  name text not null
);
create index on platform.users (email);

alter table platform.users enable row level security, force row level security;
grant select on platform.users to app_system;
create policy system on platform.users for select to app_system using (true);

-- Only confirmed addresses are listed, or anybody could sign up to be found under another's.
create function platform.record_user() returns trigger
language plpgsql security definer set search_path = '' as $$
begin
  if new.email is not null and new.email_confirmed_at is not null then
    insert into platform.users (id, email, name)
    values (new.id, lower(new.email), left(coalesce(
      nullif(new.raw_user_meta_data ->> 'name', ''),
      nullif(new.raw_user_meta_data ->> 'full_name', ''),
      split_part(new.email, '@', 1)
    ), 100))
    on conflict (id) do update set email = excluded.email, name = excluded.name;
  end if;
  return new;
end $$;
revoke execute on function platform.record_user from public;

create trigger record_user
after insert or update on auth.users
for each row execute function platform.record_user();
