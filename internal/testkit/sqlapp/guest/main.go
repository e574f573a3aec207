// Guest is the WASM build of a module with the tables of sqlapp.Schema.
package main

import "github.com/actord/actord/internal/testkit/sqlapp"

var _ = sqlapp.New("wasm", sqlapp.Schema...)

func main() {}
