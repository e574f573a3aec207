package wasmhost

import (
	"crypto/rand"
	"encoding/binary"
	mathrand "math/rand/v2"
	"strings"
)

// A generator of random numbers that was seeded before a snapshot would give the
// same numbers after every reset. So a module whose start reads the clock or
// draws randomness gets no snapshot, and starts anew for each tenant.
//
// Go's runtime does both in every module. Its use of the clock seeds nothing, and
// its generators are found in the snapshot and get new seeds at each reset. What
// the rest of a Go module does is told by the names of the functions that run.

// seededExport is a global, which is set once one of rewriter.seeding has run.
const seededExport = "actord_seeded"

// readNames finds the functions of a Go module that may seed a generator.
func (w *rewriter) readNames() {
	const functionNames = 1
	w.seeding = map[uint64]bool{}
	section := reader{data: w.sections[sectionCustom]}
	for section.sized(); section.more(); {
		id, names := section.byte(), reader{data: section.sized()}
		if id != functionNames {
			continue
		}
		for range names.count() {
			index, name := names.uint(), string(names.sized())
			w.madeByGo = w.madeByGo || name == "runtime.rt0_go"
			switch pkg, function, _ := strings.Cut(name, "."); pkg {
			case "math_rand", "math_rand_v2", "hash_maphash":
				w.seeding[index] = function != "init"
			case "time":
				w.seeding[index] = function == "runtimeNow" || function == "Now"
			}
		}
	}
}

// draws counts what a guest has taken that is different each time.
type draws struct{ clock, random int }

// reseedable returns the addresses of the generators in a started instance, and
// whether new seeds for them are all that it needs to draw other numbers.
func (in *instance) reseedable(madeByGo bool) (generators []int, ok bool) {
	if !madeByGo {
		return nil, in.draws == draws{}
	}
	// The runtime draws once, for a generator of the process that seeds the one of its thread.
	generators = findGenerators(in.memory.bytes())
	return generators, in.draws.random == 1 && len(generators) == 2 && in.module.ExportedGlobal(seededExport).Get() == 0
}

// A generator of Go's runtime is ChaCha8: a block of its output, its seed, how many
// words of the block it has used and may use, and the block's counter.
const (
	blockWords       = 32
	counterStep      = 4
	generatorSeed    = 8 * blockWords
	generatorUsed    = generatorSeed + 32
	generatorUsable  = generatorUsed + 4
	generatorCounter = generatorUsable + 4
	generatorBytes   = generatorCounter + 4
)

// findGenerators knows a generator by a block that follows from the seed beside it, which nothing else has by chance.
func findGenerators(memory []byte) (addresses []int) {
	number := binary.LittleEndian
	for at := 0; at+generatorBytes <= len(memory); at += 8 {
		g := memory[at : at+generatorBytes]
		usable, counter := number.Uint32(g[generatorUsable:]), number.Uint32(g[generatorCounter:])
		// A seed gives four blocks, and the end of the last is kept back as the next seed.
		if counter >= 4*counterStep || usable != blockWords && usable != blockWords-4 {
			continue
		}
		output := mathrand.NewChaCha8([32]byte(g[generatorSeed:]))
		for range counter / counterStep * blockWords {
			output.Uint64()
		}
		if output.Uint64() == number.Uint64(g) && output.Uint64() == number.Uint64(g[8:]) {
			addresses = append(addresses, at)
		}
	}
	return addresses
}

// reseed leaves a generator with a new seed and no usable output, so that it makes a block of that seed next.
func reseed(generator []byte) {
	_, _ = rand.Read(generator[generatorSeed:generatorUsed])
	clear(generator[generatorUsed:generatorBytes])
}
