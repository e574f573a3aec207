-- A tenant of format 1, dumped by sqlite3. Every release must open it, so it never changes.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE events (
    position       INTEGER PRIMARY KEY,
    previous       INTEGER NOT NULL, -- the position of the stream's event before, or 0
    aggregate      TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    version        INTEGER NOT NULL,
    type           TEXT NOT NULL,
    schema_version INTEGER NOT NULL,
    id             TEXT NOT NULL,
    time           INTEGER NOT NULL,
    caller_role    TEXT NOT NULL,
    caller_subject TEXT NOT NULL,
    caller_tenant  TEXT NOT NULL,
    correlation_id TEXT NOT NULL,
    causation_id   TEXT NOT NULL,
    depth          INTEGER NOT NULL,
    trace          TEXT NOT NULL,
    lineage        TEXT NOT NULL,    -- what reactions' keys derive from, in place of id
    payload        TEXT NOT NULL
);
INSERT INTO events VALUES(1,0,'cell','a',1,'Added',1,'wchqz26cxolzwl-1',1893974400000000,'admin','','','wchqz26cxolzwl-1','',0,'','','{"n":1}');
INSERT INTO events VALUES(2,0,'wallet','alice',1,'Deposited',1,'wchqz26cxolzwl-2',1893974400000000,'admin','','','wchqz26cxolzwl-2','',0,'','','{"amount":70}');
INSERT INTO events VALUES(3,0,'cell','large',1,'Noted',1,'wchqz26cxolzwl-3',1893974400000000,'admin','','','wchqz26cxolzwl-3','',0,'','','{"text":"éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé","big":18446744073709551615}');
INSERT INTO events VALUES(4,0,'cell','s1',1,'Scripted',1,'wchqz26cxolzwl-4',1893974400000000,'admin','','','wchqz26cxolzwl-4','',0,'','','{"steps":[{"do":"send","tenant":"other","id":"a","name":"add_open","payload":{"n":1}},{"do":"dispatch","id":"reacted","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(5,0,'cell','reacted',1,'Added',1,'wchqz26cxolzwl-5',1893974400000000,'internal','script','','wchqz26cxolzwl-4','wchqz26cxolzwl-4',1,'','18f384aa963e9fcbaf190827df11ab27','{"n":1}');
INSERT INTO events VALUES(6,0,'cell','received',1,'Added',1,'wchqz26cxolzwl-6',1893974400000000,'internal','script','other','qflsy72225a4bh-2','qflsy72225a4bh-2',1,'','a8bc08aa80535e158c060a4acf138af1','{"n":1}');
INSERT INTO events VALUES(7,0,'cell','d',1,'Deferred',1,'wchqz26cxolzwl-7',1893974400000000,'admin','','','wchqz26cxolzwl-7','',0,'','','{"steps":[{"do":"dispatch","id":"delayed","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(8,0,'cell','s2',1,'Scripted',1,'wchqz26cxolzwl-8',1893974400000000,'admin','','','wchqz26cxolzwl-8','',0,'','','{"steps":[{"do":"fetch","text":"busy"},{"do":"dispatch","id":"retried","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(9,8,'cell','s2',2,'Scripted',1,'wchqz26cxolzwl-9',1893974400000000,'admin','','','wchqz26cxolzwl-9','',0,'','','{"steps":[{"do":"dispatch","id":"behind","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(10,0,'cell','s3',1,'Scripted',1,'wchqz26cxolzwl-10',1893974400000000,'admin','','','wchqz26cxolzwl-10','',0,'','','{"steps":[{"do":"fetch","text":"refuse"},{"do":"dispatch","id":"letter","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(11,0,'cell','p',1,'Began',1,'wchqz26cxolzwl-11',1893974400000000,'admin','','','wchqz26cxolzwl-11','',0,'','','{"flow":"waiting","a":"1h0m0s","later":[{"do":"dispatch","id":"deadline","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(12,0,'flow','waiting',1,'ProcessStarted',1,'wchqz26cxolzwl-12',1893974400000000,'internal','flow','','wchqz26cxolzwl-11','wchqz26cxolzwl-11',1,'','525a74969b54f339585bd31d90c1f04e','{"run":1,"event":"wchqz26cxolzwl-11","type":"Began"}');
INSERT INTO events VALUES(13,12,'flow','waiting',2,'ProcessHandled',1,'wchqz26cxolzwl-13',1893974400000000,'internal','flow','','wchqz26cxolzwl-11','wchqz26cxolzwl-11',1,'','313ef03789c37780ea002cdcfcd45dbe','{"run":1,"event":"wchqz26cxolzwl-11","type":"Began"}');
INSERT INTO events VALUES(14,11,'cell','p',2,'Began',1,'wchqz26cxolzwl-14',1893974400000000,'admin','','','wchqz26cxolzwl-14','',0,'','','{"flow":"done"}');
INSERT INTO events VALUES(15,14,'cell','p',3,'Ended',1,'wchqz26cxolzwl-15',1893974400000000,'admin','','','wchqz26cxolzwl-15','',0,'','','{"flow":"done"}');
INSERT INTO events VALUES(16,0,'flow','done',1,'ProcessStarted',1,'wchqz26cxolzwl-16',1893974400000000,'internal','flow','','wchqz26cxolzwl-14','wchqz26cxolzwl-14',1,'','a9c1695700b7b2b378a9d49426931d2b','{"run":1,"event":"wchqz26cxolzwl-14","type":"Began"}');
INSERT INTO events VALUES(17,16,'flow','done',2,'ProcessHandled',1,'wchqz26cxolzwl-17',1893974400000000,'internal','flow','','wchqz26cxolzwl-14','wchqz26cxolzwl-14',1,'','d51aff9fdd6464f796058efa0673e271','{"run":1,"event":"wchqz26cxolzwl-14","type":"Began"}');
INSERT INTO events VALUES(18,17,'flow','done',3,'ProcessHandled',1,'wchqz26cxolzwl-18',1893974400000000,'internal','flow','','wchqz26cxolzwl-15','wchqz26cxolzwl-15',1,'','310f754ffa84a148430467ce633951a0','{"run":1,"event":"wchqz26cxolzwl-15","type":"Ended"}');
INSERT INTO events VALUES(19,18,'flow','done',4,'ProcessCompleted',1,'wchqz26cxolzwl-19',1893974400000000,'internal','flow','','wchqz26cxolzwl-15','wchqz26cxolzwl-15',1,'','96f5dc4db254040461d13672f0d465fc','{"run":1,"event":"wchqz26cxolzwl-15","type":"Ended"}');
INSERT INTO events VALUES(20,15,'cell','p',4,'Poked',1,'wchqz26cxolzwl-20',1893974400000000,'admin','','','wchqz26cxolzwl-20','',0,'','','{"flow":"nobody"}');
INSERT INTO events VALUES(21,20,'cell','p',5,'Began',1,'wchqz26cxolzwl-21',1893974400000000,'admin','','','wchqz26cxolzwl-21','',0,'','','{"flow":"blocked","steps":[{"do":"fetch","text":"refuse"},{"do":"dispatch","id":"unblocked","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(22,0,'flow','blocked',1,'ProcessFailed',1,'wchqz26cxolzwl-22',1893974400000000,'internal','flow','','wchqz26cxolzwl-21','wchqz26cxolzwl-21',1,'','','{"run":0,"event":"wchqz26cxolzwl-21","type":"Began","letter":"01a2e100-465d-7ee1-a2d9-30362d01785a","error":"the provider refused"}');
INSERT INTO events VALUES(23,0,'cell','s4',1,'Scripted',1,'wchqz26cxolzwl-23',1893974400000000,'admin','','','wchqz26cxolzwl-23','',0,'','','{"steps":[{"do":"send","tenant":"other","id":"sent","name":"add_open","payload":{"n":1}}]}');
CREATE TABLE streams (
    aggregate      TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    version        INTEGER NOT NULL,
    head           INTEGER NOT NULL,
    state_position INTEGER NOT NULL, -- the last event that the state includes
    state_code     TEXT NOT NULL,    -- the code that folded it
    state          TEXT NOT NULL,    -- or '' if it is in large_states
    PRIMARY KEY (aggregate, aggregate_id)
) WITHOUT ROWID;
INSERT INTO streams VALUES('cell','a',1,1,1,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":1}');
INSERT INTO streams VALUES('cell','d',1,7,7,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO streams VALUES('cell','large',1,3,3,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','');
INSERT INTO streams VALUES('cell','p',5,21,21,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO streams VALUES('cell','reacted',1,5,5,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":1}');
INSERT INTO streams VALUES('cell','received',1,6,6,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":1}');
INSERT INTO streams VALUES('cell','s1',1,4,4,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO streams VALUES('cell','s2',2,9,9,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO streams VALUES('cell','s3',1,10,10,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO streams VALUES('cell','s4',1,23,23,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO streams VALUES('flow','blocked',1,22,0,'','');
INSERT INTO streams VALUES('flow','done',4,19,0,'','');
INSERT INTO streams VALUES('flow','waiting',2,13,0,'','');
INSERT INTO streams VALUES('wallet','alice',1,2,2,'native-KWGTW5JBBGMTYVPLWVTS2OYDEJ','{"balance":70,"closed":false}');
CREATE TABLE large_states (
    aggregate    TEXT NOT NULL,
    aggregate_id TEXT NOT NULL,
    state        TEXT NOT NULL,
    PRIMARY KEY (aggregate, aggregate_id)
);
INSERT INTO large_states VALUES('cell','large','{"total":0,"notes":{"éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé":18446744073709551615}}');
CREATE TABLE milestones (
    aggregate      TEXT NOT NULL,
    aggregate_id   TEXT NOT NULL,
    version        INTEGER NOT NULL,
    head           INTEGER NOT NULL,
    state_position INTEGER NOT NULL,
    state_code     TEXT NOT NULL,    -- or '' if no state was kept
    state          TEXT NOT NULL,
    PRIMARY KEY (aggregate, aggregate_id, version)
);
INSERT INTO milestones VALUES('cell','s2',1,8,8,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO milestones VALUES('flow','waiting',1,12,0,'','');
INSERT INTO milestones VALUES('cell','p',1,11,11,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO milestones VALUES('cell','p',2,14,14,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO milestones VALUES('flow','done',1,16,0,'','');
INSERT INTO milestones VALUES('flow','done',2,17,0,'','');
INSERT INTO milestones VALUES('flow','done',3,18,0,'','');
INSERT INTO milestones VALUES('cell','p',3,15,15,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
INSERT INTO milestones VALUES('cell','p',4,20,20,'native-AWTUXNEGWRDXHPK3RN4MZJGLCK','{"total":0}');
CREATE TABLE chains (
    correlation_id TEXT NOT NULL,
    position       INTEGER NOT NULL,
    PRIMARY KEY (correlation_id, position)
) WITHOUT ROWID;
INSERT INTO chains VALUES('qflsy72225a4bh-2',6);
INSERT INTO chains VALUES('wchqz26cxolzwl-11',12);
INSERT INTO chains VALUES('wchqz26cxolzwl-11',13);
INSERT INTO chains VALUES('wchqz26cxolzwl-14',16);
INSERT INTO chains VALUES('wchqz26cxolzwl-14',17);
INSERT INTO chains VALUES('wchqz26cxolzwl-15',18);
INSERT INTO chains VALUES('wchqz26cxolzwl-15',19);
INSERT INTO chains VALUES('wchqz26cxolzwl-21',22);
INSERT INTO chains VALUES('wchqz26cxolzwl-4',5);
CREATE TABLE departures (
    correlation_id TEXT NOT NULL,
    tenant         TEXT NOT NULL,
    PRIMARY KEY (correlation_id, tenant)
) WITHOUT ROWID;
INSERT INTO departures VALUES('wchqz26cxolzwl-23','other');
INSERT INTO departures VALUES('wchqz26cxolzwl-4','other');
CREATE TABLE once (
    seq     INTEGER PRIMARY KEY,
    id      BLOB NOT NULL,
    digest  BLOB NOT NULL,
    stored  INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    reply   TEXT NOT NULL
);
INSERT INTO once VALUES(1,X'eb0b1db07f2e89d7ff33b50be0641e89',X'2bfd14f43d17fc7cea24e0917a8879b4',1893974400000000,1894060800000000,'{"version":1,"position":1,"events":["Added"],"result":1}');
INSERT INTO once VALUES(2,X'6067d2ab373e479c2db10023636a1c1e',X'4e2812784edbb6df9dbbdde79aa99c90',1893974400000000,1894060800000000,'{"version":1,"position":2,"events":["Deposited"],"result":{"balance":70}}');
INSERT INTO once VALUES(3,X'73f30f7ad368d3090d228c518969799c',X'c5a47421bbb69b1c9efa017b3428af66',1893974400000000,1894060800000000,'{"version":1,"position":3,"events":["Noted"],"result":null}');
INSERT INTO once VALUES(4,X'1999f06b861987c8b71672a179db82ff',X'3ea5e2417d8ba7f32e7ab5f8d7672603',1893974400000000,1894060800000000,'{"version":1,"position":4,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(5,X'343f7dc361a0bce1b6257d13e3e475a3',X'03d9ddacc739a955a56926c5e48cba11',1893974400000000,1894060800000000,'{"timer":"01a2e100-4650-77c6-88bc-40b83e36c131","due":"2030-01-07T02:00:00Z"}');
INSERT INTO once VALUES(6,X'9a9ccad718541bf974277075fba50e1a',X'cc5f18dd1d81613201f916d71a9eed65',1893974400000000,1894060800000000,'{"timer":"01a2e100-4651-75c6-9f0a-1b2a3b8c93aa","due":"2030-01-07T00:30:00Z"}');
INSERT INTO once VALUES(7,X'c76ef78a210953e17f76ea5d8a6a1613',X'ecdc1b40c7932e15859ab27a7ace84bf',1893974400000000,1894060800000000,'{"version":1,"position":7,"events":["Deferred"],"result":null}');
INSERT INTO once VALUES(8,X'954be228185ceba1ac31f7215d08edf9',X'007b725875f3a979cc4e41f767fe5471',1893974400000000,1894060800000000,'{"version":1,"position":8,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(9,X'b08150636f314b0b480a6472eeca5fd2',X'29378e43f24f854f584bf09cc42fb231',1893974400000000,1894060800000000,'{"version":2,"position":9,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(10,X'da0c17894dc1691c1ddcd63c9710caa6',X'23cdc40da0adeb84d09f5753a900a63c',1893974400000000,1894060800000000,'{"version":1,"position":10,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(11,X'fe2a6f1b83183e6dca6a52ff7410ccb3',X'790865a0d0fda0a9b46038d263a9682a',1893974400000000,1894060800000000,'{"version":1,"position":11,"events":["Began"],"result":null}');
INSERT INTO once VALUES(12,X'ee82fc0cbfaddf4bee5050969d4d77b7',X'024d4449e40382cf01b5b6b7dc29af6d',1893974400000000,1894060800000000,'{"version":2,"position":14,"events":["Began"],"result":null}');
INSERT INTO once VALUES(13,X'5eb0382fba6df07b5e662c5585705556',X'024d4449e40382cf01b5b6b7dc29af6d',1893974400000000,1894060800000000,'{"version":3,"position":15,"events":["Ended"],"result":null}');
INSERT INTO once VALUES(14,X'66ddb0649999134260550d9e52c9bcd9',X'a4b74c18f1757c29601a1004d7b31108',1893974400000000,1894060800000000,'{"version":4,"position":20,"events":["Poked"],"result":null}');
INSERT INTO once VALUES(15,X'1d92a846654f50c9aa7759a71fb8ea9b',X'0fe03d07d4d7b0f205e64b7030ff52c3',1893974400000000,1894060800000000,'{"version":5,"position":21,"events":["Began"],"result":null}');
INSERT INTO once VALUES(16,X'481c89fa2820f4553256c3c63f5169d2',X'95d3fcfd0fe167c43efef1db2ff29361',1893974400000000,1894060800000000,'{"version":1,"position":23,"events":["Scripted"],"result":null}');
CREATE TABLE receipts (
    seq     INTEGER PRIMARY KEY,
    id      BLOB NOT NULL,
    digest  BLOB NOT NULL,
    stored  INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    reply   TEXT NOT NULL
);
INSERT INTO receipts VALUES(1,X'6a768e798d82364e8f23e29c87b02c78',X'00000000000000000000000000000000',1893974400000000,9223372036854775807,'');
CREATE TABLE key_runs (
    id       INTEGER PRIMARY KEY,
    ledger   TEXT NOT NULL,
    live     INTEGER NOT NULL, -- 0 while it is being written or removed
    last_seq INTEGER NOT NULL,
    entries  INTEGER NOT NULL,
    bits     INTEGER NOT NULL, -- it has 2^bits pages
    filter   BLOB NOT NULL
);
INSERT INTO key_runs VALUES(1,'once',1,16,16,0,X'480308832040200002a922d81211884c04728e074348000006b83011029100024a28c030b06905a2');
INSERT INTO key_runs VALUES(2,'receipts',1,1,1,0,X'0060000249000000');
CREATE TABLE key_pages (
    id      INTEGER PRIMARY KEY, -- the run's id * 2^32 + the first bits of the hash
    entries BLOB NOT NULL        -- pairs of hash and seq
);
INSERT INTO key_pages VALUES(4294967296,X'c88719866bf099190400000000000000c9504f6546a8921d0f00000000000000e1bca061c37d3f34050000000000000055f42028fa891c4810000000000000007bf06dba2f38b05e0d000000000000009c473e37abd2676002000000000000004213999964b0dd660e0000000000000009d368d37a0ff3730300000000000000a1eb5c1828e24b950800000000000000f91b5418d7ca9c9a06000000000000000b4b316f635081b00900000000000000e15309218af76ec707000000000000001c69c14d89170cda0a00000000000000d7892e7fb01d0beb01000000000000004bdfadbf0cfc82ee0c000000000000006d3e18831b6f2afe0b00000000000000');
INSERT INTO key_pages VALUES(8589934592,X'4e36828d798e766a0100000000000000');
CREATE TABLE tasks (
    id        INTEGER PRIMARY KEY,
    state     INTEGER NOT NULL, -- 0 behind another in its lane, 1 ready, 2 claimed, 3 parked
    queue     TEXT NOT NULL,
    due       INTEGER NOT NULL,
    holder    INTEGER NOT NULL,
    claim     INTEGER NOT NULL,
    attempts  INTEGER NOT NULL,
    losses    INTEGER NOT NULL,
    conflicts INTEGER NOT NULL,
    error     TEXT NOT NULL,
    salt      TEXT NOT NULL,
    kind      TEXT NOT NULL,
    handler   TEXT NOT NULL,
    lane      TEXT NOT NULL,
    at        INTEGER NOT NULL,
    name      TEXT NOT NULL,
    position  INTEGER NOT NULL,
    detail    TEXT NOT NULL
);
INSERT INTO tasks VALUES(1,1,':timer',1893981600000000,0,0,0,0,0,'','','timer','cell/add','',1893981600000000,'01a2e100-4650-77c6-88bc-40b83e36c131',0,'{"trigger":"01a2e100-4650-782b-8ebb-5ada57cc7f30","cause":{"caller":{"role":"admin"},"causation_id":"01a2e100-4650-77c6-88bc-40b83e36c131"},"message":{"target":{"tenant":"acme","aggregate":"cell","id":"timer","name":"add"},"payload":{"n":1}}}');
INSERT INTO tasks VALUES(2,1,':timer',1893976200000000,0,0,0,0,0,'','','timer','cell/add','',1893976200000000,'01a2e100-4651-75c6-9f0a-1b2a3b8c93aa',0,'{"trigger":"01a2e100-4651-7660-ba40-72eff8e1a9a3","cause":{"caller":{"role":"admin"},"causation_id":"01a2e100-4651-75c6-9f0a-1b2a3b8c93aa"},"message":{"target":{"tenant":"acme","aggregate":"cell","id":"cron","name":"add"},"payload":{"n":1}},"cron":"30 * * * *"}');
INSERT INTO tasks VALUES(3,1,'later',1893978000000000,0,0,0,0,0,'','','policy','later','later/cell/d',1893978000000000,'',7,'');
INSERT INTO tasks VALUES(4,1,'script',1893974400820609,0,0,1,0,0,'the provider answered 503','','policy','script','script/cell/s2',1893974400000000,'',8,'');
INSERT INTO tasks VALUES(5,0,'script',1893974400000000,0,0,0,0,0,'','','policy','script','script/cell/s2',1893974400000000,'',9,'');
INSERT INTO tasks VALUES(6,1,'flow',1893978000000000,0,0,0,0,0,'','','deadline','flow','flow/waiting',1893978000000000,'flow/waiting',0,'{"trigger":"5cdb0ed133f40222d7d4944c8c03238f","cause":{"correlation_id":"wchqz26cxolzwl-11","causation_id":"5cdb0ed133f40222d7d4944c8c03238f"},"time":1893978000000000,"deadline":"a"}');
INSERT INTO tasks VALUES(7,3,'flow',1893974400000000,0,0,1,0,0,'','','process','flow','flow/blocked',1893974400000000,'',21,'');
INSERT INTO tasks VALUES(8,1,':send',1893974400908237,0,0,0,0,0,'','','send','script','>other',0,'',0,'{"trigger":"b3c9f014699f9b8940f696e439f1972e","cause":{"caller":{"role":"internal","subject":"script","tenant":"acme"},"correlation_id":"wchqz26cxolzwl-23","causation_id":"wchqz26cxolzwl-23","depth":1},"message":{"target":{"tenant":"other","aggregate":"cell","id":"sent","name":"add_open"},"payload":{"n":1}}}');
CREATE TABLE instances (
    process TEXT NOT NULL,
    id      TEXT NOT NULL,
    status  TEXT NOT NULL,
    letter  TEXT NOT NULL,
    detail  TEXT NOT NULL,
    state   TEXT NOT NULL,
    PRIMARY KEY (process, id)
);
INSERT INTO instances VALUES('flow','waiting','running','','{"run":1,"state_version":1,"started":1893974400000000,"correlation_id":"wchqz26cxolzwl-11","deadlines":[{"name":"a","at":1893978000000000}],"timeout_at":1894010400000000,"setters":{"":"f547b94f6ff1d53566680d32e6fededd","a":"f547b94f6ff1d53566680d32e6fededd"}}','{"log":[""],"a":"2030-01-07T01:00:00Z","later":[{"do":"dispatch","id":"deadline","name":"add","payload":{"n":1}}]}');
INSERT INTO instances VALUES('flow','done','completed','','{"run":1,"state_version":1,"started":1893974400000000,"correlation_id":"wchqz26cxolzwl-14","timeout_at":1894010400000000}','{"log":["",""]}');
INSERT INTO instances VALUES('flow','blocked','','01a2e100-465d-7ee1-a2d9-30362d01785a','{"run":0}','');
CREATE TABLE letters (
    id       TEXT PRIMARY KEY,
    status   TEXT NOT NULL,
    pin      TEXT NOT NULL, -- the identity of an unfinished operation
    time     INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    parked   INTEGER NOT NULL, -- the task that blocks a process instance, or 0
    salt     TEXT NOT NULL,
    kind     TEXT NOT NULL,
    handler  TEXT NOT NULL,
    lane     TEXT NOT NULL,
    position INTEGER NOT NULL,
    error    TEXT NOT NULL,
    stack    TEXT NOT NULL,
    detail   TEXT NOT NULL
);
INSERT INTO letters VALUES('01a2e100-4658-7c70-aa95-a988811d5926','open','',1893974400000000,1,0,'','policy','script','script/cell/s3',10,'the provider refused','','');
INSERT INTO letters VALUES('01a2e100-465d-7ee1-a2d9-30362d01785a','open','',1893974400000000,1,7,'','process','flow','flow/blocked',21,'the provider refused','','');
INSERT INTO letters VALUES('01a2e100-465f-72b5-84c7-357d5a568434','open','44f87f25f1e15fab75adef35517ee402',1893974400000000,1,0,'','operation','single_once','',0,'the operation began its calls and did not finish: the provider refused','','{"trigger":"44f87f25f1e15fab75adef35517ee402","cause":{"caller":{"role":"admin"}},"message":{"target":{"tenant":"acme","name":"single_once"},"payload":{"steps":[{"do":"call","tenant":"other","id":"a","name":"add_once","payload":{"n":1}},{"do":"fetch","text":"refuse"},{"do":"dispatch","id":"operation","name":"add","payload":{"n":1}}]}},"time":1893974400000000,"reach":["*"],"only_call":"a818f51242ecf8196c911fabb6510fc1"}');
CREATE TABLE builds (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    model      TEXT NOT NULL,
    layout     TEXT NOT NULL,
    definition TEXT NOT NULL,
    checkpoint INTEGER NOT NULL,
    live       INTEGER NOT NULL
);
INSERT INTO builds VALUES(1,'balances','0818686e02d56d5d','0818686e02d56d5d native-RWW22VO72I2RXFFS4ZPYJDWW2W',22,1);
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO marks VALUES('birth',553966453298810);
INSERT INTO marks VALUES('chained',23);
INSERT INTO marks VALUES('ignored',1);
INSERT INTO marks VALUES('indexed',23);
INSERT INTO marks VALUES('revision',2);
CREATE TABLE rm1_balances (id TEXT PRIMARY KEY, balance INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO rm1_balances VALUES('alice',70);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('builds',1);
CREATE INDEX tasks_by_queue ON tasks (state, queue, due) WHERE state > 0;
CREATE INDEX tasks_by_lane ON tasks (lane, at) WHERE lane != '';
CREATE UNIQUE INDEX tasks_by_name ON tasks (kind, name) WHERE name != '';
CREATE INDEX tasks_failing ON tasks (id) WHERE error != '';
CREATE INDEX letters_by_status ON letters (status, id);
CREATE INDEX letters_by_pin ON letters (pin) WHERE pin != '';
CREATE INDEX rm1_by_balance ON rm1_balances (balance DESC);
COMMIT;
PRAGMA application_id = 1633907812;
PRAGMA user_version = 1;
