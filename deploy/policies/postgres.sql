-- The database, its owner and one login for each job. Run it once, as a superuser:
--   psql --file postgres.sql
-- with each password in the variable that is named below.
\set ON_ERROR_STOP on
\getenv owner OWNER_PASSWORD
\getenv api API_PASSWORD
\getenv worker WORKER_PASSWORD
\getenv eraser ERASER_PASSWORD
\getenv operator OPERATOR_PASSWORD

-- So that a missing password leaves no half-made set of logins, and a failing statement logs none.
set log_min_error_statement = panic;
begin;
-- With these four in place, the owner needs no CREATEROLE.
create role attestary_app nologin;
create role attestary_worker nologin;
create role attestary_eraser nologin;
create role attestary_operator nologin;

create role attestary_owner login password :'owner';
create role api_a login password :'api' in role attestary_app;
create role worker_a login password :'worker' in role attestary_worker;
create role eraser_a login password :'eraser' in role attestary_eraser;
create role operator_a login password :'operator' in role attestary_operator;
commit;

create database attestary owner attestary_owner;
revoke connect on database attestary from public;
grant connect on database attestary to attestary_app, attestary_worker, attestary_eraser, attestary_operator;
