package codec

import (
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A value is settled when it is just what decoding its JSON would give: its times
// have an offset but no zone, and nothing else refers to its maps, slices and
// pointers. Code that works on a settled value cannot tell whether it was stored
// and read back in between.

// SmallWork is the Work of a value that is quick to settle.
const SmallWork = 128

// methodWork is what a value with its own encoding counts as.
const methodWork = 8

// Settler keeps one value settled while code changes it. It remembers which
// containers are the value's own, so that it copies only the others.
type Settler struct {
	// Work counts what the last walk had to look at.
	Work int
	// Changed says that the last walk made a change which code could notice: it took a
	// zone from a time, changed a type within an interface, or parted two uses of a container.
	Changed bool
	// Watching makes Changed cover the parts with their own encoding too, which takes longer.
	Watching bool

	// own holds a key for each of the value's containers.
	own []unsafe.Pointer
	// met holds, during a walk, those keys as false, and as true each key that the walk has passed.
	met map[unsafe.Pointer]bool
	// settled holds the fingerprints of the parts with their own encoding. During a walk
	// earlier holds those of the last one, sorted, with the lowest bit set once a part has matched.
	settled, earlier []uint64

	copying bool
	depth   int
}

// Copy sets *to to a settled value that shares nothing with *from, which must be settled. It makes w the copy's Settler.
func (c Codec[T]) Copy(to, from *T, w *Settler) error {
	if *to = *from; c.shape.flat {
		return nil
	}
	return w.separate(c.shape, unsafe.Pointer(to))
}

func (w *Settler) separate(s *shape, p unsafe.Pointer) error {
	w.own, w.settled, w.copying, w.depth = w.own[:0], w.settled[:0], true, 0
	return w.walk(s, p)
}

// Settle settles *v in place.
func (c Codec[T]) Settle(v *T, w *Settler) error {
	if c.shape.exact {
		return nil
	}
	if clear(w.met); w.met == nil && !c.shape.flat {
		w.met = make(map[unsafe.Pointer]bool, len(w.own))
	}
	for _, key := range w.own {
		w.met[key] = false
	}
	w.earlier, w.settled = w.settled, w.earlier[:0]
	slices.Sort(w.earlier)
	w.own, w.copying, w.depth, w.Work, w.Changed = w.own[:0], false, 0, 0, false
	return w.walk(c.shape, unsafe.Pointer(v))
}

func (w *Settler) skips(s *shape) bool { return s.exact || w.copying && s.flat }

// keeps reports whether the value may go on using the container with that key. If not, the caller makes a new one.
func (w *Settler) keeps(key unsafe.Pointer) bool {
	if w.copying {
		return false
	}
	again, own := w.met[key]
	w.met[key], w.Changed = true, w.Changed || again
	return own && !again
}

func (w *Settler) walk(s *shape, p unsafe.Pointer) (err error) {
	if w.skips(s) || s.nilable && *(*unsafe.Pointer)(p) == nil {
		return nil
	}
	if w.depth++; w.depth > 2*maxDepth {
		return errTooDeep
	}
	switch s.form {
	case structForm:
		err = w.fields(s, p)
	case timeForm:
		err = w.time(s, p)
	case pointerForm:
		err = w.pointer(s, p)
	case listForm, bytesForm:
		err = w.list(s, p)
	case mapForm:
		err = w.entries(s, p)
	case anyForm:
		err = w.any(s, p)
	default:
		err = w.encoded(s, p)
	}
	w.depth--
	return err
}

// encoded handles a part that has its own encoding.
func (w *Settler) encoded(s *shape, p unsafe.Pointer) (err error) {
	if s.hidden == nil {
		w.Work += methodWork
		return w.rewrite(s, p)
	}
	w.Work++
	var sum uint64
	if w.copying {
		if !s.hidden.separate(p) {
			err = s.roundTrip(p)
		}
	} else if sum = s.fingerprint(p); !w.wasSettled(sum) {
		sum, err = 0, w.rewrite(s, p)
	}
	if sum == 0 {
		sum = s.fingerprint(p)
	}
	w.settled = append(w.settled, sum)
	return err
}

// rewrite is roundTrip, and notes a change if the Settler watches for that.
func (w *Settler) rewrite(s *shape, p unsafe.Pointer) error {
	if !w.Watching || w.Changed {
		return s.roundTrip(p)
	}
	before := s.at(p).Interface()
	err := s.roundTrip(p)
	w.Changed = !reflect.DeepEqual(before, s.at(p).Interface())
	return err
}

func (s *shape) fingerprint(p unsafe.Pointer) uint64 {
	return s.hidden.fingerprint(uint64(uintptr(unsafe.Pointer(s))), p) &^ 1
}

// wasSettled holds only once for each fingerprint of the last walk, since a second part with it shares the first one's memory.
func (w *Settler) wasSettled(fingerprint uint64) bool {
	low, high := 0, len(w.earlier)
	for low < high {
		if middle := (low + high) / 2; w.earlier[middle]&^1 < fingerprint {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(w.earlier) || w.earlier[low]&^1 != fingerprint {
		return false
	}
	first := w.earlier[low] == fingerprint
	w.earlier[low] |= 1
	// Equal parts that refer to nothing have equal fingerprints, and share nothing.
	return first || low+1 < len(w.earlier) && w.earlier[low+1] == fingerprint
}

func (s *shape) roundTrip(p unsafe.Pointer) error {
	data, err := s.encode(make([]byte, 0, 48), p, 0)
	if err != nil {
		return err
	}
	s.at(p).SetZero()
	return s.decode(data, p, false)
}

func (w *Settler) fields(s *shape, p unsafe.Pointer) error {
	for i := range s.fields {
		f := &s.fields[i]
		if w.skips(f.shape) {
			continue
		}
		at := unsafe.Add(p, f.offset)
		if f.embedded {
			if inner := (*unsafe.Pointer)(at); *inner != nil && f.shape.elem.writesNothing(*inner) {
				*inner, w.Changed = nil, true
			}
		}
		if f.optional && f.shape.form != timeForm && f.shape.isZero(at) {
			continue // it is left out of the JSON, so its methods must not see it
		}
		if err := w.walk(f.shape, at); err != nil {
			return within(f.name, err)
		}
	}
	return nil
}

func (w *Settler) time(s *shape, p unsafe.Pointer) error {
	w.Work++
	t := (*time.Time)(p)
	if *t == t.UTC() { //nolint:staticcheck // Equal would overlook the zone
		return nil
	}
	name, offset := t.Zone()
	if name == "" && offset != 0 && offset%60 == 0 && *t == t.Round(0) { //nolint:staticcheck // and the monotonic reading
		return nil
	}
	// time.Unix gives the local zone, which in a guest is UTC.
	w.Changed = w.Changed || name != "UTC"
	return s.roundTrip(p)
}

func (w *Settler) pointer(s *shape, p unsafe.Pointer) error {
	w.Work++
	target := (*unsafe.Pointer)(p)
	if s.elem.size == 0 {
		return nil
	}
	switch {
	case w.keeps(*target):
	case s.elem.hidden == nil && (s.elem.form == textForm || s.elem.form == jsonForm):
		// Only its methods can copy what such a value hides.
		err := s.roundTrip(p)
		w.own, w.Work = append(w.own, *target), w.Work+methodWork
		return err
	default:
		copied := reflect.New(s.elem.typ)
		copied.Elem().Set(s.elem.at(*target))
		*target = copied.UnsafePointer()
	}
	w.own = append(w.own, *target)
	return w.walk(s.elem, *target)
}

func (w *Settler) list(s *shape, p unsafe.Pointer) error {
	count := s.length
	if s.nilable {
		p, count = w.slice(s, p)
	}
	if w.skips(s.elem) {
		return nil
	}
	for i := range count {
		w.Work++
		if err := w.walk(s.elem, unsafe.Add(p, uintptr(i)*s.elem.size)); err != nil {
			return err
		}
	}
	return nil
}

// slice makes the items of the slice at p the value's own, and returns them.
func (w *Settler) slice(s *shape, p unsafe.Pointer) (items unsafe.Pointer, count int) {
	w.Work++
	header := (*[]struct{})(p)
	if cap(*header) == 0 || s.elem.size == 0 {
		return nil, 0
	}
	// Slices of one array begin in different places, but their capacity ends in the same.
	key := func() unsafe.Pointer {
		return unsafe.Add(unsafe.Pointer(unsafe.SliceData(*header)), uintptr(cap(*header)-1)*s.elem.size)
	}
	if count = len(*header); !w.keeps(key()) {
		// With room to grow, a slice that gains an item at each event is not copied at each.
		copied := reflect.MakeSlice(s.typ, count, count+count/8+1)
		reflect.Copy(copied, s.at(p))
		s.at(p).Set(copied)
	}
	w.own = append(w.own, key())
	return unsafe.Pointer(unsafe.SliceData(*header)), count
}

// cloneMap is what maps.Clone calls. It copies a map's memory, which is many times quicker than reflection.
//
//go:linkname cloneMap maps.clone
func cloneMap(m any) any

func (w *Settler) entries(s *shape, p unsafe.Pointer) error {
	w.Work++
	entries := s.at(p)
	if !w.keeps(entries.UnsafePointer()) {
		entries.Set(reflect.ValueOf(cloneMap(entries.Interface())))
	}
	w.own = append(w.own, entries.UnsafePointer())
	// A key cannot be changed in place, and only a time's can differ from what it is read back as.
	if s.key.form == timeForm && !w.copying {
		if err := w.timeKeys(s, entries); err != nil {
			return err
		}
	}
	if w.skips(s.elem) {
		return nil
	}
	key, value, before := reflect.New(s.key.typ).Elem(), reflect.New(s.elem.typ).Elem(), make([]byte, s.elem.size)
	now := unsafe.Slice((*byte)(value.Addr().UnsafePointer()), s.elem.size)
	for each := entries.MapRange(); each.Next(); w.Work++ {
		value.SetIterValue(each)
		copy(before, now)
		if err := w.walk(s.elem, unsafe.Pointer(unsafe.SliceData(now))); err != nil {
			return err
		}
		if string(before) != string(now) {
			key.SetIterKey(each)
			entries.SetMapIndex(key, value)
		}
	}
	return nil
}

func (w *Settler) timeKeys(s *shape, entries reflect.Value) error {
	for _, key := range entries.MapKeys() {
		settled := key.Interface().(time.Time)
		if err := w.time(s.key, unsafe.Pointer(&settled)); err != nil {
			return err
		}
		if moved := reflect.ValueOf(settled); !moved.Equal(key) {
			value := entries.MapIndex(key)
			entries.SetMapIndex(key, reflect.Value{})
			entries.SetMapIndex(moved, value)
			w.Changed = true
		}
	}
	return nil
}

func (w *Settler) any(s *shape, p unsafe.Pointer) error {
	w.Work++
	boxed := (*any)(p)
	switch v := (*boxed).(type) {
	case bool, string, float64:
		return nil
	case map[string]any, []any:
		if inner, copied, _ := unbox(v); !inner.isZero(copied) {
			err := w.walk(inner, copied)
			*boxed = inner.at(copied).Interface()
			return err
		}
	}
	before := reflect.TypeOf(*boxed)
	err := s.roundTrip(p)
	w.Changed = w.Changed || reflect.TypeOf(*boxed) != before
	return err
}
