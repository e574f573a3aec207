// Package statements runs the SQL of read models and of modules' tables for handlers.
// It makes parameters of their JSON and JSON of rows, as the schemas of their types say.
package statements
