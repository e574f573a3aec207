package node

import (
	"embed"

	"github.com/actord/actord/sqlitewriter"
)

//go:embed schema/*.sql
var migrations embed.FS

// databaseFile is the node's database: the app, the wake index and the journal's register.
const databaseFile = "node.db"

var format = &sqlitewriter.Format{ApplicationID: 0x6163746e, Migrations: migrations} // "actn"
