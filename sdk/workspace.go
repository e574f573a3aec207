package sdk

// workspace holds all that a command works on.
type workspace[S, In, Out any] struct {
	Decision[S]
	in  In
	out Out
}

func (w *workspace[S, In, Out]) wipe() { *w = workspace[S, In, Out]{} }

type wiper interface{ wipe() }

// workspaces spares a guest, where allocating is dear, a new workspace for each command.
type workspaces[S, In, Out any] struct {
	// spare is never set natively, where commands run at once.
	spare *workspace[S, In, Out]
}

func (all *workspaces[S, In, Out]) take() *workspace[S, In, Out] {
	w := all.spare
	if w == nil {
		return new(workspace[S, In, Out])
	}
	all.spare = nil
	return w
}

func (all *workspaces[S, In, Out]) give(w *workspace[S, In, Out]) {
	if inGuest {
		all.spare = w
		wipeAfterResponse(w)
	}
}
