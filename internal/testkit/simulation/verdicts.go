package simulation

// The kinds of failure. Each checker's error starts with one.
const (
	lost       = "lost"
	twice      = "applied twice"
	unfinished = "unfinished"
	disordered = "out of order"
	wrongState = "wrong state"
	wrongMoney = "money is not conserved"
	wrongModel = "wrong read model"
)
