package wasmhost

import "bytes"

// Reassign makes each tenant take over the instance of the one before it, if its module allows that.
func (h *Host) Reassign() { h.keptBytes = 0 }

// HidePageMap makes the host do without the kernel's list of written pages.
func (h *Host) HidePageMap() {
	h.pages.close()
	h.pages = openPageMap("/dev/zero")
}

// HasPageMap reports whether the host has that list.
func (h *Host) HasPageMap() bool { return h.pages.file != nil }

// Instances counts the host's instances that have memory.
func (h *Host) Instances() int64 { return h.budget.mappings.used.Load() }

// HasSnapshot reports whether the module's instances can be reset.
func (m *Module) HasSnapshot() bool { return m.origin.started }

// IdleMemory is a copy of the memory of the module's oldest idle instance. It
// goes on for 32 MiB, so that it has what the guest would find if it grew.
func (m *Module) IdleMemory() (memory []byte, size int) {
	in := m.host.pool.modules[m.serial].oldest()
	return bytes.Clone(in.memory.mapped[:32<<20]), in.memory.size
}
