-- A dump of the plant.db that Creel 0.1.0 wrote, from made-up files and messages.
BEGIN TRANSACTION;
CREATE TABLE devices (device TEXT PRIMARY KEY, model TEXT NOT NULL, location TEXT,
        commissioned_at TEXT, serial_no TEXT, asset_no TEXT, calibration TEXT, department TEXT,
        price TEXT, supplier_contact TEXT);
INSERT INTO "devices" VALUES('DEV-003','PA-30','Bay 3',NULL,'SN-1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "devices" VALUES('DEV-004','F-1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE plant_schema (version BIGINT NOT NULL);
INSERT INTO "plant_schema" VALUES(1);
CREATE TABLE readings (device TEXT NOT NULL, seq BIGINT NOT NULL, at_ms BIGINT NOT NULL,
        temperature DOUBLE PRECISION, vibration DOUBLE PRECISION, quality TEXT, unit TEXT,
        received_ms BIGINT NOT NULL, implausible BIGINT NOT NULL, PRIMARY KEY (device, seq));
INSERT INTO "readings" VALUES('DEV-003',-1772355600000,1772355600000,60.0,2.0,NULL,NULL,1799083915574,0);
INSERT INTO "readings" VALUES('DEV-003',-1772355660000,1772355660000,160.7,NULL,NULL,'°F',1799083915574,0);
INSERT INTO "readings" VALUES('DEV-003',-1772355720000,1772355720000,NULL,-9999.0,'Bad',NULL,1799083915574,0);
INSERT INTO "readings" VALUES('DEV-003',-1772355780000,1772355780000,62.0,3.0,'calibrated','metric',1799083915574,0);
INSERT INTO "readings" VALUES('DEV-004',-1769936400000,1769936400000,40.0,1.0,NULL,NULL,1799083915574,0);
INSERT INTO "readings" VALUES('DEV-003',0,1772356200000,70.0,0.5,NULL,'in/s',1799083916039,0);
INSERT INTO "readings" VALUES('DEV-003',1,1772356260000,71.0,4.0,NULL,NULL,1799083916042,0);
INSERT INTO "readings" VALUES('DEV-003',2,1772356260000,72.0,5.0,NULL,NULL,1799083916042,0);
INSERT INTO "readings" VALUES('DEV-003',3,1772355600,73.0,NULL,NULL,NULL,1799083916042,1);
CREATE TABLE reports (id TEXT PRIMARY KEY, task TEXT NOT NULL UNIQUE, device TEXT NOT NULL,
        created_ms BIGINT NOT NULL, content TEXT NOT NULL);
INSERT INTO "reports" VALUES('RPT-CDA1225289AD','T-1','DEV-003',1799083917655,'{"diagnosis":{"taskId":"T-1","deviceId":"DEV-003","summary":"The bearing is dry.","evidence":{"window":{"from":"2026-03-01T09:00:00Z","to":"2026-03-01T10:00:00Z"}},"candidates":[{"fault":"Dry bearing","confidence":0.7,"source":"Pump manual · chapter 2, Bearings · fragment #2"}],"recommendations":[],"uncertainty":null},"author":"operator","window":{"from":1772355600000,"to":1772359200000},"quotations":[[{"chunk":"A dry bearing squeals.","source":"Pump manual · chapter 2, Bearings · fragment #2"}]]}');
CREATE TABLE telemetry_counts (outcome TEXT PRIMARY KEY, messages BIGINT NOT NULL,
        last_ms BIGINT NOT NULL, last_example TEXT);
INSERT INTO "telemetry_counts" VALUES('stored',4,1799083916042,NULL);
INSERT INTO "telemetry_counts" VALUES('implausibleTime',1,1799083916042,'DEV-003, seq 3: 1970-01-21T12:19:15.6Z');
CREATE TABLE work_orders (order_no TEXT NOT NULL, device TEXT NOT NULL, status TEXT NOT NULL,
        handled_at TEXT, handler TEXT, cost TEXT, remarks TEXT, complaints TEXT,
        PRIMARY KEY (device, order_no));
INSERT INTO "work_orders" VALUES('W1','DEV-003','closed','2026-01-10',NULL,NULL,NULL,NULL);
INSERT INTO "work_orders" VALUES('W2','DEV-003','open',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX readings_by_time
        ON readings (device, implausible, at_ms, seq, temperature, vibration);
CREATE INDEX reports_by_time ON reports (created_ms);
COMMIT;
