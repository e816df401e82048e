-- A dump of the manuals.db that Creel 0.1.0 wrote, from made-up files and messages.
BEGIN TRANSACTION;
CREATE TABLE fragments (id INTEGER PRIMARY KEY AUTOINCREMENT, chapter TEXT NOT NULL,
        section TEXT NOT NULL, text TEXT NOT NULL);
INSERT INTO "fragments" VALUES(1,'','','Any bearing needs grease.');
INSERT INTO "fragments" VALUES(2,'1 Overview','','**Model:** PA-30');
INSERT INTO "fragments" VALUES(3,'2 Bearings','','A dry bearing squeals.');
CREATE TABLE manuals (file TEXT PRIMARY KEY, title TEXT NOT NULL UNIQUE, models TEXT NOT NULL,
        digest BLOB NOT NULL, first INTEGER NOT NULL, fragments INTEGER NOT NULL);
INSERT INTO "manuals" VALUES('notes.md','General notes','',X'ADD4FE118809D078B72C63A4AF0264B40E117AEE36686EA995478E6599C0E6D0',1,1);
INSERT INTO "manuals" VALUES('pump.md','Pump manual','',X'B688479279F51762CF6C6866BE22CC3D8BF113CBE4989EAA0733E3ADAC7BA957',2,2);
CREATE TABLE search_collections (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
        documents INTEGER NOT NULL, length INTEGER NOT NULL);
INSERT INTO "search_collections" VALUES(1,'manuals',3,17);
CREATE TABLE search_postings (collection INTEGER, term TEXT, block INTEGER,
        occurrences BLOB NOT NULL, PRIMARY KEY (collection, term, block)) WITHOUT ROWID;
INSERT INTO "search_postings" VALUES(1,'#pa30',0,X'07054000');
INSERT INTO "search_postings" VALUES(1,'1',0,X'07024000');
INSERT INTO "search_postings" VALUES(1,'2',0,X'05006000');
INSERT INTO "search_postings" VALUES(1,'30',0,X'07064000');
INSERT INTO "search_postings" VALUES(1,'bear',0,X'050220000501600005036000');
INSERT INTO "search_postings" VALUES(1,'dri',0,X'05026000');
INSERT INTO "search_postings" VALUES(1,'general',0,X'05002000');
INSERT INTO "search_postings" VALUES(1,'greas',0,X'05042000');
INSERT INTO "search_postings" VALUES(1,'manual',0,X'07014000');
INSERT INTO "search_postings" VALUES(1,'model',0,X'07044000');
INSERT INTO "search_postings" VALUES(1,'need',0,X'05032000');
INSERT INTO "search_postings" VALUES(1,'note',0,X'05012000');
INSERT INTO "search_postings" VALUES(1,'overview',0,X'07034000');
INSERT INTO "search_postings" VALUES(1,'pa',0,X'07054000');
INSERT INTO "search_postings" VALUES(1,'pump',0,X'07004000');
INSERT INTO "search_postings" VALUES(1,'squeal',0,X'05046000');
CREATE TABLE search_vectors (collection INTEGER, document INTEGER, model TEXT NOT NULL,
        vector BLOB NOT NULL, PRIMARY KEY (collection, document)) WITHOUT ROWID;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('fragments',3);
COMMIT;
PRAGMA user_version = 1;
