//go:build !wasip1

package sdk

const inGuest = false

func export(*Module) {}
