package reactions

// Held reports whether calls and sends between tenants are held.
func (e *Engine) Held() bool { return e.backupPause.active() }
