package store

// A file gives back its free pages once they are a quarter of it and at least
// minFreePages, so that one whose rows come and go does not keep moving them.
const (
	minFreePages = 64
	// shrinkPages bounds the pages that one Tidy gives back.
	shrinkPages = 256
)

// space is what a Store knows of its file's free pages.
type space struct {
	// measured is set from a look at them until more may have been freed.
	measured  bool
	shrinking bool
}

func (s *Store) tidySpace() (more bool) {
	if !s.space.measured {
		// Most files are too small to be worth the statement.
		all := s.db.Pages()
		s.space = space{measured: true, shrinking: s.space.shrinking || all > 2*minFreePages && s.db.FreePages() >= max(minFreePages, all/4)}
	}
	if s.space.shrinking {
		s.space.shrinking = s.db.Shrink(shrinkPages)
	}
	return s.space.shrinking
}
