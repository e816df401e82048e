-- Version 2 of the shared store: spending, and quotas whose cost does not grow with their use.

INSERT INTO creel_version VALUES (2);

-- One row for each answer of a model.
CREATE TABLE creel_spending (
    agent TEXT NOT NULL, time_ms BIGINT NOT NULL, usd DOUBLE PRECISION NOT NULL,
    tokens BIGINT NOT NULL, unpriced TEXT
);
CREATE INDEX ON creel_spending (agent, time_ms);

-- How many rows of creel_charges each key has.
CREATE TABLE creel_totals (key BYTEA PRIMARY KEY, used BIGINT NOT NULL);

CREATE FUNCTION creel_count() RETURNS TRIGGER LANGUAGE plpgsql AS $$
BEGIN
    -- In the order of their keys, so that two statements never wait for each other.
    INSERT INTO creel_totals
        SELECT key, count(*) * TG_ARGV[0]::BIGINT FROM changed GROUP BY key ORDER BY key
        ON CONFLICT (key) DO UPDATE SET used = creel_totals.used + excluded.used;
    DELETE FROM creel_totals WHERE used = 0 AND key IN (SELECT key FROM changed);
    RETURN NULL;
END $$;

-- These lock the table, so no charge comes between them and the count below.
CREATE TRIGGER charged AFTER INSERT ON creel_charges REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION creel_count(1);
CREATE TRIGGER released AFTER DELETE ON creel_charges REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION creel_count('-1');
INSERT INTO creel_totals SELECT key, count(*) FROM creel_charges GROUP BY key;

CREATE OR REPLACE FUNCTION creel_take(
    wanted BYTEA, most BIGINT, window_ms BIGINT, spend BOOLEAN, OUT charge BIGINT, OUT wait_ms BIGINT
) LANGUAGE plpgsql AS $$
DECLARE
    now_ms BIGINT;
BEGIN
    PERFORM pg_advisory_xact_lock(1668441446, hashtext(wanted::TEXT));
    now_ms := creel_now_us() / 1000;
    -- A clock that was ahead must not keep a unit for more than its window.
    UPDATE creel_charges SET expires_ms = now_ms + window_ms
        WHERE key = wanted AND expires_ms > now_ms + window_ms;
    DELETE FROM creel_charges WHERE key = wanted AND expires_ms <= now_ms;
    IF coalesce((SELECT used FROM creel_totals WHERE key = wanted), 0) >= most THEN
        SELECT min(expires_ms) - now_ms INTO wait_ms FROM creel_charges WHERE key = wanted;
        RETURN;
    END IF;
    charge := 0;
    IF spend THEN
        INSERT INTO creel_charges (key, expires_ms) VALUES (wanted, now_ms + window_ms)
            RETURNING id INTO charge;
    END IF;
END $$;
