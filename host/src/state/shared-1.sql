-- Version 1 of the shared store. Counters go by the server's clock, which every replica shares.
-- Advisory locks: (1668441445, 1) creates the tables, (1668441445, 2) appends to the audit log,
-- (1668441445, 3) prunes, and (1668441446, hash) takes from one quota.

INSERT INTO creel_version VALUES (1);

-- Approvals, tickets, revocations, sessions and keys.
CREATE TABLE creel_slips (
    kind TEXT, name TEXT, value TEXT NOT NULL, expires_ms BIGINT NOT NULL, PRIMARY KEY (kind, name)
);
CREATE INDEX ON creel_slips (expires_ms);

-- One row for each unit taken from a quota.
CREATE TABLE creel_charges (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, key BYTEA NOT NULL, expires_ms BIGINT
);
CREATE INDEX ON creel_charges (key, expires_ms);
CREATE INDEX ON creel_charges (expires_ms);

-- Each bucket is the moment at which it will be full again. A crash may fill them all, and in
-- return no call waits for the disk.
CREATE UNLOGGED TABLE creel_rates (key BYTEA PRIMARY KEY, full_at_ns BIGINT NOT NULL);

CREATE TABLE creel_audit (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stored_at TIMESTAMPTZ NOT NULL DEFAULT now(),
    record JSON NOT NULL
);
CREATE INDEX ON creel_audit (stored_at);

CREATE FUNCTION creel_now_us() RETURNS BIGINT LANGUAGE sql
    AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::BIGINT';

-- Gives the charge, or else the wait for the next one, if there will be one.
CREATE FUNCTION creel_take(
    wanted BYTEA, most BIGINT, window_ms BIGINT, spend BOOLEAN, OUT charge BIGINT, OUT wait_ms BIGINT
) LANGUAGE plpgsql AS $$
DECLARE
    now_ms BIGINT;
    used BIGINT;
BEGIN
    PERFORM pg_advisory_xact_lock(1668441446, hashtext(wanted::TEXT));
    now_ms := creel_now_us() / 1000;
    SELECT count(*), min(expires_ms) - now_ms INTO used, wait_ms FROM creel_charges
        WHERE key = wanted AND (expires_ms IS NULL OR expires_ms > now_ms);
    IF used >= most THEN
        RETURN;
    END IF;
    charge := 0;
    IF spend THEN
        INSERT INTO creel_charges (key, expires_ms) VALUES (wanted, now_ms + window_ms)
            RETURNING id INTO charge;
    END IF;
END $$;

-- Gives how far taking a token would overdraw the bucket. It is taken unless that is above zero.
CREATE FUNCTION creel_throttle(wanted BYTEA, period_ns BIGINT, token_ns BIGINT, spend BOOLEAN)
RETURNS BIGINT LANGUAGE plpgsql AS $$
DECLARE
    now_ns BIGINT;
    full_at BIGINT;
    debt BIGINT;
BEGIN
    INSERT INTO creel_rates VALUES (wanted, 0)
        ON CONFLICT (key) DO UPDATE SET full_at_ns = creel_rates.full_at_ns
        RETURNING full_at_ns INTO full_at;
    now_ns := creel_now_us() * 1000;
    debt := least(greatest(full_at - now_ns, 0), period_ns) + token_ns;
    IF spend AND debt <= period_ns THEN
        UPDATE creel_rates SET full_at_ns = now_ns + debt WHERE key = wanted;
    END IF;
    RETURN debt - period_ns;
END $$;

-- Deletes a bounded part of what is no longer needed, and gives how many rows that was.
CREATE FUNCTION creel_prune(retention_s DOUBLE PRECISION) RETURNS BIGINT LANGUAGE plpgsql AS $$
DECLARE
    now_us BIGINT := creel_now_us();
    pruned BIGINT;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1668441445, 3) THEN
        RETURN 0;
    END IF;
    WITH slips AS (
        DELETE FROM creel_slips WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM creel_slips WHERE expires_ms <= now_us / 1000
            LIMIT 5000 FOR UPDATE SKIP LOCKED)) RETURNING 1
    ), charges AS (
        DELETE FROM creel_charges WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM creel_charges WHERE expires_ms <= now_us / 1000
            LIMIT 5000 FOR UPDATE SKIP LOCKED)) RETURNING 1
    ), rates AS (
        DELETE FROM creel_rates WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM creel_rates WHERE full_at_ns <= now_us * 1000
            LIMIT 5000 FOR UPDATE SKIP LOCKED)) RETURNING 1
    ), records AS (
        DELETE FROM creel_audit WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM creel_audit WHERE stored_at < now() - make_interval(secs => retention_s)
            LIMIT 5000)) RETURNING 1
    )
    SELECT count(*) INTO pruned
        FROM (TABLE slips UNION ALL TABLE charges UNION ALL TABLE rates UNION ALL TABLE records) AS gone;
    RETURN pruned;
END $$;
