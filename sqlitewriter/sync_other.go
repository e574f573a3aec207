//go:build !linux

package sqlitewriter

func (*Writer) shareSyncs() {}
