package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// writeLines writes count keyed deposits into the first tenant, as a batch takes them.
func (b *books) writeLines(count int, wallet func(n int) int) (path string, err error) {
	path = filepath.Join(b.dir, rand.Text()+".jsonl")
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out := bufio.NewWriter(file)
	for n := range count {
		to, amount := wallet(n), 1+n%100
		fmt.Fprintf(out, `{"aggregate":"wallet","id":"w%d","command":"deposit","payload":{"amount":%d},"key":"%s"}`+"\n", to, amount, rand.Text())
		b.expected[to].Add(int64(amount))
	}
	return path, errors.Join(out.Flush(), file.Close())
}

func (b *books) anyWallet(int) int { return mathrand.IntN(b.wallets) }

// stream sends lines to the batch endpoint, and returns their rate.
func (b *books) stream(count int, wallet func(n int) int) (float64, error) {
	path, err := b.writeLines(count, wallet)
	if err != nil {
		return 0, err
	}
	defer os.Remove(path)
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(b.lab.ctx, http.MethodPost, b.client.URL+"/v1/tenants/t0/batch", file)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+b.token)
	began := time.Now()
	response, err := b.client.HTTP.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	applied := 0
	for replies := bufio.NewScanner(response.Body); replies.Scan(); applied++ {
		if !bytes.Contains(replies.Bytes(), []byte(`"status":200`)) {
			return 0, fmt.Errorf("a line failed: %s", replies.Bytes())
		}
	}
	if applied != count {
		return 0, fmt.Errorf("%d of %d lines were answered", applied, count)
	}
	return float64(count) / time.Since(began).Seconds(), nil
}

// importFile runs `actord import`, and returns its rate.
func (b *books) importFile(count int) (float64, error) {
	path, err := b.writeLines(count, b.anyWallet)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	_, err = runTool(b.lab.ctx, "", []string{"ACTORD_TOKEN=" + b.token}, b.source.binary, "import", "t0", path, "--url", b.client.URL)
	return float64(count) / time.Since(began).Seconds(), err
}

func batches(s *system) (metrics, error) {
	const lines = 300_000
	b := s.books(1, 1000)
	streamed, errStream := b.stream(lines, b.anyWallet)
	imported, errImport := b.importFile(lines)
	return metrics{rate("batch", streamed), rate("import", imported)}, then(cmp.Or(errStream, errImport), b.audit)
}
