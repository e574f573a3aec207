package app

import "cmp"

// Or fills the settings that are zero from defaults.
func (r Retry) Or(defaults Retry) Retry {
	r.Attempts, r.FirstMillis = cmp.Or(r.Attempts, defaults.Attempts), cmp.Or(r.FirstMillis, defaults.FirstMillis)
	r.MaxMillis = cmp.Or(r.MaxMillis, max(defaults.MaxMillis, r.FirstMillis))
	return r
}
