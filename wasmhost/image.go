package wasmhost

// maxImageBytes bounds the data that is taken out of a module.
const maxImageBytes = 64 << 20

// takeData removes the data segments from a module and keeps the memory that
// they make, which all its instances then share until they write to it. That
// is half of a Go guest. Data that the code names, or that is not at constant
// addresses, stays where it is.
func (w *rewriter) takeData(items *reader, count uint64) []byte {
	if _, namedByCode := w.sections[sectionDataCount]; namedByCode {
		return nil
	}
	var image []byte
	r := *items
	for range count {
		if r.byte() != 0 {
			return nil
		}
		address, constant := r.offset()
		if !constant {
			return nil
		}
		data := r.sized()
		end := address + uint64(len(data))
		if end > maxImageBytes {
			return nil
		}
		image = append(image, make([]byte, max(int(end)-len(image), 0))...)
		copy(image[address:], data)
	}
	if r.err != nil || r.more() {
		return nil
	}
	w.image = image
	return vector(0)
}
