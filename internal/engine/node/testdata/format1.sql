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
INSERT INTO events VALUES(1,0,'cell','a',1,'Added',1,'zvhadmrlke6ozy-1',1893974400000000,'admin','','','zvhadmrlke6ozy-1','',0,'','','{"n":1}');
INSERT INTO events VALUES(2,0,'wallet','alice',1,'Deposited',1,'zvhadmrlke6ozy-2',1893974400000000,'admin','','','zvhadmrlke6ozy-2','',0,'','','{"amount":70}');
INSERT INTO events VALUES(3,0,'cell','large',1,'Noted',1,'zvhadmrlke6ozy-3',1893974400000000,'admin','','','zvhadmrlke6ozy-3','',0,'','','{"text":"éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé","big":18446744073709551615}');
INSERT INTO events VALUES(4,0,'cell','s1',1,'Scripted',1,'zvhadmrlke6ozy-4',1893974400000000,'admin','','','zvhadmrlke6ozy-4','',0,'','','{"steps":[{"do":"send","tenant":"other","id":"a","name":"add_open","payload":{"n":1}},{"do":"dispatch","id":"reacted","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(5,0,'cell','reacted',1,'Added',1,'zvhadmrlke6ozy-5',1893974400000000,'internal','script','','zvhadmrlke6ozy-4','zvhadmrlke6ozy-4',1,'','21b7b459b788834065ec26cb8d13e09f','{"n":1}');
INSERT INTO events VALUES(6,0,'cell','received',1,'Added',1,'zvhadmrlke6ozy-6',1893974400000000,'internal','script','other','okzo5lvwqr5aol-2','okzo5lvwqr5aol-2',1,'','00f0aed0808c4f1a2a0eaaf00f6f7e80','{"n":1}');
INSERT INTO events VALUES(7,0,'cell','d',1,'Deferred',1,'zvhadmrlke6ozy-7',1893974400000000,'admin','','','zvhadmrlke6ozy-7','',0,'','','{"steps":[{"do":"dispatch","id":"delayed","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(8,0,'cell','s2',1,'Scripted',1,'zvhadmrlke6ozy-8',1893974400000000,'admin','','','zvhadmrlke6ozy-8','',0,'','','{"steps":[{"do":"fetch","text":"busy"},{"do":"dispatch","id":"retried","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(9,8,'cell','s2',2,'Scripted',1,'zvhadmrlke6ozy-9',1893974400000000,'admin','','','zvhadmrlke6ozy-9','',0,'','','{"steps":[{"do":"dispatch","id":"behind","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(10,0,'cell','s3',1,'Scripted',1,'zvhadmrlke6ozy-10',1893974400000000,'admin','','','zvhadmrlke6ozy-10','',0,'','','{"steps":[{"do":"fetch","text":"refuse"},{"do":"dispatch","id":"letter","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(11,0,'cell','p',1,'Began',1,'zvhadmrlke6ozy-11',1893974400000000,'admin','','','zvhadmrlke6ozy-11','',0,'','','{"flow":"waiting","a":"1h0m0s","later":[{"do":"dispatch","id":"deadline","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(12,0,'flow','waiting',1,'ProcessStarted',1,'zvhadmrlke6ozy-12',1893974400000000,'internal','flow','','zvhadmrlke6ozy-11','zvhadmrlke6ozy-11',1,'','3fd848300cd51bc165e1972d39010e2f','{"run":1,"event":"zvhadmrlke6ozy-11","type":"Began"}');
INSERT INTO events VALUES(13,12,'flow','waiting',2,'ProcessHandled',1,'zvhadmrlke6ozy-13',1893974400000000,'internal','flow','','zvhadmrlke6ozy-11','zvhadmrlke6ozy-11',1,'','0a3a1e428a379087cc04c687eaa02439','{"run":1,"event":"zvhadmrlke6ozy-11","type":"Began"}');
INSERT INTO events VALUES(14,11,'cell','p',2,'Began',1,'zvhadmrlke6ozy-14',1893974400000000,'admin','','','zvhadmrlke6ozy-14','',0,'','','{"flow":"done"}');
INSERT INTO events VALUES(15,0,'flow','done',1,'ProcessStarted',1,'zvhadmrlke6ozy-15',1893974400000000,'internal','flow','','zvhadmrlke6ozy-14','zvhadmrlke6ozy-14',1,'','c9c127e1f53cb8364c602c91c32997bb','{"run":1,"event":"zvhadmrlke6ozy-14","type":"Began"}');
INSERT INTO events VALUES(16,15,'flow','done',2,'ProcessHandled',1,'zvhadmrlke6ozy-16',1893974400000000,'internal','flow','','zvhadmrlke6ozy-14','zvhadmrlke6ozy-14',1,'','95fc487177c58ae03282a4ccf577f9a7','{"run":1,"event":"zvhadmrlke6ozy-14","type":"Began"}');
INSERT INTO events VALUES(17,14,'cell','p',3,'Ended',1,'zvhadmrlke6ozy-17',1893974400000000,'admin','','','zvhadmrlke6ozy-17','',0,'','','{"flow":"done"}');
INSERT INTO events VALUES(18,16,'flow','done',3,'ProcessHandled',1,'zvhadmrlke6ozy-18',1893974400000000,'internal','flow','','zvhadmrlke6ozy-17','zvhadmrlke6ozy-17',1,'','f62b32035e4fa742d024f3086160cef8','{"run":1,"event":"zvhadmrlke6ozy-17","type":"Ended"}');
INSERT INTO events VALUES(19,18,'flow','done',4,'ProcessCompleted',1,'zvhadmrlke6ozy-19',1893974400000000,'internal','flow','','zvhadmrlke6ozy-17','zvhadmrlke6ozy-17',1,'','f137f8505df66f6ff33af106e48e0885','{"run":1,"event":"zvhadmrlke6ozy-17","type":"Ended"}');
INSERT INTO events VALUES(20,17,'cell','p',4,'Poked',1,'zvhadmrlke6ozy-20',1893974400000000,'admin','','','zvhadmrlke6ozy-20','',0,'','','{"flow":"nobody"}');
INSERT INTO events VALUES(21,20,'cell','p',5,'Began',1,'zvhadmrlke6ozy-21',1893974400000000,'admin','','','zvhadmrlke6ozy-21','',0,'','','{"flow":"blocked","steps":[{"do":"fetch","text":"refuse"},{"do":"dispatch","id":"unblocked","name":"add","payload":{"n":1}}]}');
INSERT INTO events VALUES(22,0,'flow','blocked',1,'ProcessFailed',1,'zvhadmrlke6ozy-22',1893974400000000,'internal','flow','','zvhadmrlke6ozy-21','zvhadmrlke6ozy-21',1,'','294cf2619ee93de424942198adf2c5b2','{"run":0,"event":"zvhadmrlke6ozy-21","type":"Began","letter":"01a2e10a-a334-7592-8875-b058c718f33a","error":"the provider refused"}');
INSERT INTO events VALUES(23,0,'cell','s4',1,'Scripted',1,'zvhadmrlke6ozy-23',1893974400000000,'admin','','','zvhadmrlke6ozy-23','',0,'','','{"steps":[{"do":"send","tenant":"other","id":"sent","name":"add_open","payload":{"n":1}}]}');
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
INSERT INTO streams VALUES('cell','a',1,1,1,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":1}');
INSERT INTO streams VALUES('cell','d',1,7,7,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO streams VALUES('cell','large',1,3,3,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','');
INSERT INTO streams VALUES('cell','p',5,21,21,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO streams VALUES('cell','reacted',1,5,5,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":1}');
INSERT INTO streams VALUES('cell','received',1,6,6,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":1}');
INSERT INTO streams VALUES('cell','s1',1,4,4,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO streams VALUES('cell','s2',2,9,9,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO streams VALUES('cell','s3',1,10,10,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO streams VALUES('cell','s4',1,23,23,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO streams VALUES('flow','blocked',1,22,0,'','');
INSERT INTO streams VALUES('flow','done',4,19,0,'','');
INSERT INTO streams VALUES('flow','waiting',2,13,0,'','');
INSERT INTO streams VALUES('wallet','alice',1,2,2,'native-WNIODCADYYSAETZKQHILTOTWGF','{"balance":70,"closed":false}');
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
INSERT INTO milestones VALUES('cell','s2',1,8,8,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO milestones VALUES('flow','waiting',1,12,0,'','');
INSERT INTO milestones VALUES('cell','p',1,11,11,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO milestones VALUES('flow','done',1,15,0,'','');
INSERT INTO milestones VALUES('cell','p',2,14,14,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO milestones VALUES('flow','done',2,16,0,'','');
INSERT INTO milestones VALUES('flow','done',3,18,0,'','');
INSERT INTO milestones VALUES('cell','p',3,17,17,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
INSERT INTO milestones VALUES('cell','p',4,20,20,'native-G5HAKWYOZ5IGQP4B6DHHP4AYGC','{"total":0}');
CREATE TABLE chains (
    correlation_id TEXT NOT NULL,
    position       INTEGER NOT NULL,
    PRIMARY KEY (correlation_id, position)
) WITHOUT ROWID;
INSERT INTO chains VALUES('okzo5lvwqr5aol-2',6);
INSERT INTO chains VALUES('zvhadmrlke6ozy-11',12);
INSERT INTO chains VALUES('zvhadmrlke6ozy-11',13);
INSERT INTO chains VALUES('zvhadmrlke6ozy-14',15);
INSERT INTO chains VALUES('zvhadmrlke6ozy-14',16);
INSERT INTO chains VALUES('zvhadmrlke6ozy-17',18);
INSERT INTO chains VALUES('zvhadmrlke6ozy-17',19);
INSERT INTO chains VALUES('zvhadmrlke6ozy-21',22);
INSERT INTO chains VALUES('zvhadmrlke6ozy-4',5);
CREATE TABLE departures (
    correlation_id TEXT NOT NULL,
    tenant         TEXT NOT NULL,
    PRIMARY KEY (correlation_id, tenant)
) WITHOUT ROWID;
INSERT INTO departures VALUES('zvhadmrlke6ozy-23','other');
INSERT INTO departures VALUES('zvhadmrlke6ozy-4','other');
CREATE TABLE once (
    seq     INTEGER PRIMARY KEY,
    id      BLOB NOT NULL,
    digest  BLOB NOT NULL,
    stored  INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    reply   TEXT NOT NULL
);
INSERT INTO once VALUES(1,X'eb0b1db07f2e89d7ff33b50be0641e89',X'2bfd14f43d17fc7cea24e0917a8879b4',1893974400000000,1894060800000000,'{"version":1,"position":1,"events":["Added"],"result":1}');
INSERT INTO once VALUES(2,X'f1ee80261e4bf4e6095fd8344392850f',X'4e2812784edbb6df9dbbdde79aa99c90',1893974400000000,1894060800000000,'{"version":1,"position":2,"events":["Deposited"],"result":{"balance":70}}');
INSERT INTO once VALUES(3,X'b0fcdd39162bce834a6117175ccd41ea',X'c5a47421bbb69b1c9efa017b3428af66',1893974400000000,1894060800000000,'{"version":1,"position":3,"events":["Noted"],"result":null}');
INSERT INTO once VALUES(4,X'962acf748b8ca84648081d2d159e8282',X'3ea5e2417d8ba7f32e7ab5f8d7672603',1893974400000000,1894060800000000,'{"version":1,"position":4,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(5,X'e4a987c2aaf02682a90983feb5d88f0a',X'03d9ddacc739a955a56926c5e48cba11',1893974400000000,1894060800000000,'{"timer":"01a2e10a-a32d-742a-82c7-449d190020ca","due":"2030-01-07T02:00:00Z"}');
INSERT INTO once VALUES(6,X'ec24341b1a621080c14edfe1ed54bcbc',X'cc5f18dd1d81613201f916d71a9eed65',1893974400000000,1894060800000000,'{"timer":"01a2e10a-a32e-71c6-8867-53f73f16d840","due":"2030-01-07T00:30:00Z"}');
INSERT INTO once VALUES(7,X'86149d91023f3491c3e27313dc4b7725',X'ecdc1b40c7932e15859ab27a7ace84bf',1893974400000000,1894060800000000,'{"version":1,"position":7,"events":["Deferred"],"result":null}');
INSERT INTO once VALUES(8,X'a677bcc93ed37da342846f70ccf3cb85',X'007b725875f3a979cc4e41f767fe5471',1893974400000000,1894060800000000,'{"version":1,"position":8,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(9,X'dcfc88d5a80cf01feddca55a4a9f588f',X'29378e43f24f854f584bf09cc42fb231',1893974400000000,1894060800000000,'{"version":2,"position":9,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(10,X'89d01673216afefcb18430f07c19a5cd',X'23cdc40da0adeb84d09f5753a900a63c',1893974400000000,1894060800000000,'{"version":1,"position":10,"events":["Scripted"],"result":null}');
INSERT INTO once VALUES(11,X'4c4ca69a1d11c0d139420322375e9e12',X'790865a0d0fda0a9b46038d263a9682a',1893974400000000,1894060800000000,'{"version":1,"position":11,"events":["Began"],"result":null}');
INSERT INTO once VALUES(12,X'e9dbfa9edc0279476ecca447355e2738',X'024d4449e40382cf01b5b6b7dc29af6d',1893974400000000,1894060800000000,'{"version":2,"position":14,"events":["Began"],"result":null}');
INSERT INTO once VALUES(13,X'b30e356d5b618aec090b0ede2ed2b525',X'024d4449e40382cf01b5b6b7dc29af6d',1893974400000000,1894060800000000,'{"version":3,"position":17,"events":["Ended"],"result":null}');
INSERT INTO once VALUES(14,X'807cf597be384cafacdc8ffadb9a3def',X'a4b74c18f1757c29601a1004d7b31108',1893974400000000,1894060800000000,'{"version":4,"position":20,"events":["Poked"],"result":null}');
INSERT INTO once VALUES(15,X'acaafdcf43c0114b579c1bbc80b5c87b',X'0fe03d07d4d7b0f205e64b7030ff52c3',1893974400000000,1894060800000000,'{"version":5,"position":21,"events":["Began"],"result":null}');
INSERT INTO once VALUES(16,X'd0604f683222cbec00a95adfa48e333f',X'95d3fcfd0fe167c43efef1db2ff29361',1893974400000000,1894060800000000,'{"version":1,"position":23,"events":["Scripted"],"result":null}');
CREATE TABLE receipts (
    seq     INTEGER PRIMARY KEY,
    id      BLOB NOT NULL,
    digest  BLOB NOT NULL,
    stored  INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    reply   TEXT NOT NULL
);
INSERT INTO receipts VALUES(1,X'c47e721a4dcb074616cf6dd2e5b2a586',X'2bfd14f43d17fc7cea24e0917a8879b4',1893974400000000,9223372036854775807,'');
CREATE TABLE key_runs (
    id       INTEGER PRIMARY KEY,
    ledger   TEXT NOT NULL,
    live     INTEGER NOT NULL, -- 0 while it is being written or removed
    last_seq INTEGER NOT NULL,
    entries  INTEGER NOT NULL,
    bits     INTEGER NOT NULL, -- it has 2^bits pages
    filter   BLOB NOT NULL
);
INSERT INTO key_runs VALUES(1,'once',1,16,16,0,X'0000000000000000180002300001000054dc06440a800c582a0c40091818f1748f8dccd5e3950498');
INSERT INTO key_runs VALUES(2,'receipts',1,1,1,0,X'4020002000020500');
CREATE TABLE key_pages (
    id      INTEGER PRIMARY KEY, -- the run's id * 2^32 + the first bits of the hash
    entries BLOB NOT NULL        -- pairs of hash and seq
);
INSERT INTO key_pages VALUES(4294967296,X'd1c0111d9aa64c4c0b00000000000000af4c38be97f57c800e0000000000000091343f02919d14860700000000000000fcfe6a217316d0890a0000000000000046a88c8b74cf2a960400000000000000a37dd33ec9bc77a608000000000000004b11c043cffdaaac0f0000000000000083ce2b1639ddfcb00300000000000000ec8a615b6d350eb30d00000000000000eccb2232684f60d010000000000000001ff00ca8d588fcdc09000000000000008226f0aac287a9e40500000000000000477902dc9efadbe90c00000000000000d7892e7fb01d0beb01000000000000008010621a1b3424ec0600000000000000e6f44b1e2680eef10200000000000000');
INSERT INTO key_pages VALUES(8589934592,X'4607cb4d1a727ec40100000000000000');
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
INSERT INTO tasks VALUES(1,1,':timer',1893981600000000,0,0,0,0,0,'','','timer','cell/add','',1893981600000000,'01a2e10a-a32d-742a-82c7-449d190020ca',0,'{"trigger":"01a2e10a-a32d-7491-80b8-04d2b543d4b6","cause":{"caller":{"role":"admin"},"causation_id":"01a2e10a-a32d-742a-82c7-449d190020ca"},"message":{"target":{"tenant":"acme","aggregate":"cell","id":"timer","name":"add"},"payload":{"n":1}}}');
INSERT INTO tasks VALUES(2,1,':timer',1893976200000000,0,0,0,0,0,'','','timer','cell/add','',1893976200000000,'01a2e10a-a32e-71c6-8867-53f73f16d840',0,'{"trigger":"01a2e10a-a32e-7240-aedd-902cfd6d10ed","cause":{"caller":{"role":"admin"},"causation_id":"01a2e10a-a32e-71c6-8867-53f73f16d840"},"message":{"target":{"tenant":"acme","aggregate":"cell","id":"cron","name":"add"},"payload":{"n":1}},"cron":"30 * * * *"}');
INSERT INTO tasks VALUES(3,1,'later',1893978000000000,0,0,0,0,0,'','','policy','later','later/cell/d',1893978000000000,'',7,'');
INSERT INTO tasks VALUES(4,1,'script',1893974400753575,0,0,1,0,0,'the provider answered 503','','policy','script','script/cell/s2',1893974400000000,'',8,'');
INSERT INTO tasks VALUES(5,0,'script',1893974400000000,0,0,0,0,0,'','','policy','script','script/cell/s2',1893974400000000,'',9,'');
INSERT INTO tasks VALUES(6,1,'flow',1893978000000000,0,0,0,0,0,'','','deadline','flow','flow/waiting',1893978000000000,'flow/waiting',0,'{"trigger":"50ddb91f23dc596073e7fef7e7c5433c","cause":{"correlation_id":"zvhadmrlke6ozy-11","causation_id":"50ddb91f23dc596073e7fef7e7c5433c"},"time":1893978000000000,"deadline":"a"}');
INSERT INTO tasks VALUES(7,3,'flow',1893974400000000,0,0,1,0,0,'','','process','flow','flow/blocked',1893974400000000,'',21,'');
INSERT INTO tasks VALUES(8,1,':send',1893974400987435,0,0,0,0,0,'','','send','script','>other',0,'',0,'{"trigger":"9c57fa86c54ff0305f9e8c03eb633b8a","cause":{"caller":{"role":"internal","subject":"script","tenant":"acme"},"correlation_id":"zvhadmrlke6ozy-23","causation_id":"zvhadmrlke6ozy-23","depth":1},"message":{"target":{"tenant":"other","aggregate":"cell","id":"sent","name":"add_open"},"payload":{"n":1}}}');
CREATE TABLE instances (
    process TEXT NOT NULL,
    id      TEXT NOT NULL,
    status  TEXT NOT NULL,
    letter  TEXT NOT NULL,
    detail  TEXT NOT NULL,
    state   TEXT NOT NULL,
    PRIMARY KEY (process, id)
);
INSERT INTO instances VALUES('flow','waiting','running','','{"run":1,"state_version":1,"started":1893974400000000,"correlation_id":"zvhadmrlke6ozy-11","deadlines":[{"name":"a","at":1893978000000000}],"timeout_at":1894010400000000,"setters":{"":"72bfcd705b58121664a4ec60dbd088d3","a":"72bfcd705b58121664a4ec60dbd088d3"}}','{"log":[""],"a":"2030-01-07T01:00:00Z","later":[{"do":"dispatch","id":"deadline","name":"add","payload":{"n":1}}]}');
INSERT INTO instances VALUES('flow','done','completed','','{"run":1,"state_version":1,"started":1893974400000000,"correlation_id":"zvhadmrlke6ozy-14","timeout_at":1894010400000000}','{"log":["",""]}');
INSERT INTO instances VALUES('flow','blocked','','01a2e10a-a334-7592-8875-b058c718f33a','{"run":0,"failures":1}','');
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
INSERT INTO letters VALUES('01a2e10a-a330-7bf2-875b-bec2817b25ea','open','',1893974400000000,1,0,'','policy','script','script/cell/s3',10,'the provider refused','','');
INSERT INTO letters VALUES('01a2e10a-a334-7592-8875-b058c718f33a','open','',1893974400000000,1,7,'','process','flow','flow/blocked',21,'the provider refused','','');
INSERT INTO letters VALUES('01a2e10a-a335-76a2-91cf-61f6b2199b50','open','44f87f25f1e15fab75adef35517ee402',1893974400000000,1,0,'','operation','single_once','',0,'the operation began its calls and did not finish: the provider refused','','{"trigger":"44f87f25f1e15fab75adef35517ee402","cause":{"caller":{"role":"admin"}},"message":{"target":{"tenant":"acme","name":"single_once"},"payload":{"steps":[{"do":"call","tenant":"other","id":"a","name":"add_once","payload":{"n":1}},{"do":"fetch","text":"refuse"},{"do":"dispatch","id":"operation","name":"add","payload":{"n":1}}]}},"time":1893974400000000,"reach":["*"],"only_call":"7becd91820992fbe5bd4be6e2d1cf27d"}');
CREATE TABLE builds (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    model      TEXT NOT NULL,
    layout     TEXT NOT NULL,
    definition TEXT NOT NULL,
    checkpoint INTEGER NOT NULL,
    live       INTEGER NOT NULL
);
INSERT INTO builds VALUES(1,'balances','0818686e02d56d5d','0818686e02d56d5d native-A3U5M7FE7IWPPRIDAIPNP2PU7I',22,1);
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO marks VALUES('birth',114279647268734);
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
