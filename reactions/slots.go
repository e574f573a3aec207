package reactions

import (
	"slices"
	"sync"
)

// lookahead is how many of a queue's waiters are considered for a freed slot.
const lookahead = 8

// slots shares the node's limit on attempts among tenants and queues. Each attempt takes
// one slot. The more a tenant and a queue have taken, the more must be free for them to get
// another, so that some are always left for others: one queue of one tenant gets half at most.
type slots struct {
	mu                sync.Mutex
	free              int
	byTenant, byQueue map[string]int
	waiting           map[string][]*slotRequest
}

// slotRequest is a shard's place in the line for a queue.
type slotRequest struct {
	tenant, queue string
	notify        func()
	// granted means that one slot is set aside for it.
	granted bool
}

func newSlots(total int) *slots {
	return &slots{free: total, byTenant: map[string]int{}, byQueue: map[string]int{}, waiting: map[string][]*slotRequest{}}
}

func (s *slots) grab(tenant, queue string) bool {
	if s.byTenant[tenant]+s.byQueue[queue] >= 2*s.free || queue == suspectQueue && s.byQueue[queue] > 0 {
		return false
	}
	s.adjust(tenant, queue, 1)
	return true
}

func (s *slots) adjust(tenant, queue string, n int) {
	s.free -= n
	add(s.byTenant, tenant, n)
	add(s.byQueue, queue, n)
}

func add(counts map[string]int, key string, n int) {
	if counts[key] += n; counts[key] == 0 {
		delete(counts, key)
	}
}

// take returns up to want slots. If there are none and notify is set, it also
// returns a place in line; notify is called when that has been granted a slot.
func (s *slots) take(tenant, queue string, want int, notify func()) (n int, request *slotRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n < want && s.grab(tenant, queue) {
		n++
	}
	if n == 0 && notify != nil {
		request = &slotRequest{tenant: tenant, queue: queue, notify: notify}
		s.waiting[queue] = append(s.waiting[queue], request)
	}
	return n, request
}

// granted reports whether request has its slot, which is then the caller's.
func (s *slots) granted(request *slotRequest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return request.granted
}

// withdraw leaves the line, and returns the slot if there was one.
func (s *slots) withdraw(request *slotRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request.granted {
		s.release(request.tenant, request.queue, 1)
	} else {
		s.waiting[request.queue] = slices.DeleteFunc(s.waiting[request.queue], func(r *slotRequest) bool { return r == request })
	}
}

func (s *slots) give(tenant, queue string, n int) {
	if n > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release(tenant, queue, n)
	}
}

// release frees slots, and serves those in line before the giver can take them again.
func (s *slots) release(tenant, queue string, n int) {
	s.adjust(tenant, queue, -n)
	for queue, line := range s.waiting {
		for i := 0; i < min(len(line), lookahead); {
			if request := line[i]; s.grab(request.tenant, queue) {
				request.granted = true
				request.notify()
				copy(line[1:], line[:i])
				line[0], line = nil, line[1:]
			} else {
				i++
			}
		}
		if s.waiting[queue] = line; len(line) == 0 {
			delete(s.waiting, queue)
		}
	}
}
